// One source: its text with each fact marked, its digest, and its erasure.

import { api } from "./api.js";
import { paged } from "./browse.js";
import { activate, badge, cellTable, empty, h, link } from "./dom.js";
import { confirmErasure } from "./erase.js";
import { factList, openFact } from "./fact.js";
import { minute, sourceName } from "./format.js";

const kindOf = ({ type, cells }) => (cells.length ? "table" : ["code", "line"].includes(type) ? "verbatim" : "prose");

// The attributes of a marked fact. Arrow keys move between them, so that Tab can pass them all.
function marked(piece, { capture }, given) {
  const open = () => openFact(piece.id, { capture, at: piece.at });
  const onkeydown = (event) => {
    const marks = [...document.querySelectorAll(".marked")];
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!step) return activate(event, open);
    marks[marks.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
  const onclick = () => getSelection().isCollapsed && open();
  const isCited = String(piece.at) === given.at;
  const kinds = `marked${piece.is_open ? "" : " closed"}${isCited ? " sought" : ""}`;
  return { class: kinds, tabindex: -1, title: piece.is_open ? null : "No longer true", "data-sought": isCited, onclick, onkeydown };
}

// Text between facts: a heading, or something that is kept only for reading.
function between(text, following) {
  const headings = following?.heading?.split(" > ") ?? [];
  const paragraphs = text.split(/\n\s*\n/).map((each) => each.trim());
  return paragraphs.filter(Boolean).map((each) => h(headings.includes(each) ? "h3" : "p.aside", { dir: "auto" }, each));
}

function runs(pieces) {
  const found = [];
  for (const piece of pieces) {
    const last = found.at(-1)?.at(-1);
    const kind = kindOf(piece);
    const isBroken = kind === "prose" ? piece.before.includes("\n\n") : piece.before.trim() || (kind === "table" && piece.heading !== last?.heading);
    if (last && kindOf(last) === kind && !isBroken) found.at(-1).push(piece);
    else found.push([piece]);
  }
  return found;
}

function text(page, given) {
  let shownPage;
  const block = (run) => {
    const [first] = run;
    const mark = (piece) => marked(piece, page, given);
    const spans = () => run.map((piece, at) => [at ? piece.before : null, h("span", { role: "button", ...mark(piece) }, piece.text)]);
    const turn = first.page && first.page !== shownPage && h("p.folio", `p. ${(shownPage = first.page)}`);
    const caption = (words) => words && h("p.meta", words);
    const forms = {
      prose: () => h("p", { dir: "auto" }, spans()),
      verbatim: () => [caption(first.line && `line ${first.line}`), h("pre", spans())],
      table: () => [caption(first.type === "record" && first.heading), cellTable(run.map((piece) => piece.cells), (at) => mark(run[at]))],
    };
    return [turn, between(first.before, first), forms[kindOf(first)]()];
  };
  const article = h("article.text.card", runs(page.items).map(block), between(page.after));
  (article.querySelector(".sought") ?? article.querySelector(".marked"))?.setAttribute("tabindex", 0);
  const here = { id: given.id, capture: page.capture };
  const pager = h("p.pager", page.start > 0 && link("source", here, "From the start"), page.next && link("source", { ...here, start: page.next }, "Next page"));
  return h("div", article, pager);
}

function digest({ handle, text: shown }) {
  const none = "It has no digest on record: it was short enough to show whole, was purged from a history, or lost some words to an erasure.";
  return h("aside.digest", h("h2", "What the model saw", badge(handle, "label")), shown ? h("pre", shown) : empty(none));
}

function versions({ captures, capture }, { id }) {
  const option = (each) =>
    h("option", { value: each.capture, selected: each.capture === capture }, `${minute(each.stored_at)} UTC${each.is_outdated ? ", outdated" : ""} (${each.capture})`);
  const onchange = ({ target }) => link("source", { id, capture: target.value }).click();
  return captures.length > 1 && h("select", { "aria-label": "Version", onchange }, captures.map(option));
}

export async function source(given) {
  const isList = given.show === "facts";
  const page = await api("source", isList ? { id: given.id } : given);
  const name = sourceName({ title: page.title, source: page.name });
  const tab = (label, show) => h("a", { href: link("source", { id: given.id, show }).hash, "aria-current": given.show === show && "true" }, label);
  const onclick = () => confirmErasure(name, { source: page.erased_as });
  return [
    h("h1", badge(given.id, "label"), name),
    h("p.meta", page.name),
    h("div.toolbar", tab("Text"), tab("Facts", "facts"), !isList && versions(page, given), h("button.danger", { onclick }, "Erase this source…")),
    isList
      ? paged("source", given, await api("source/facts", given), factList, empty("This source states no facts."))
      : h(page.digest ? "div.beside" : "div.alone", page.digest && digest(page.digest), text(page, given)),
  ];
}
