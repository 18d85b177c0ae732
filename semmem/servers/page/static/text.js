// A source's text, in which each sentence, row and line opens as a fact.

import { breakable, columnKind, grid } from "./cells.js";
import { activate, h, link } from "./dom.js";
import { openFact } from "./fact.js";

// The attributes of a marked fact. Arrow keys move between them, so that Tab can pass them all.
function marked(piece, capture, sought) {
  const open = () => openFact(piece.id, { capture, at: piece.at });
  const onkeydown = (event) => {
    const marks = [...document.querySelectorAll(".marked")];
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!step) return activate(event, open);
    marks[marks.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
  const onclick = () => getSelection().isCollapsed && open();
  const isCited = String(piece.at) === sought;
  const kinds = `marked${piece.is_open ? "" : " closed"}${isCited ? " sought" : ""}`;
  return { class: kinds, tabindex: -1, title: piece.is_open ? null : "No longer true", "data-sought": isCited, onclick, onkeydown };
}

// Text between facts: a heading, or something that is kept only for reading.
function between(text, title, following) {
  const headings = [title, ...(following?.heading?.split(" > ") ?? [])];
  const paragraphs = text.split(/\n\s*\n/).map((each) => each.trim());
  return paragraphs.filter(Boolean).map((each) => h(headings.includes(each) ? "h3" : "p.aside", { dir: "auto" }, each));
}

function spans(pieces, mark) {
  const numbered = (piece, at) => piece.type === "line" && (!at || piece.before.endsWith("\n")) && piece.line;
  return pieces.map((piece, at) => [at ? piece.before : null, h("span", { role: "button", "data-line": numbered(piece, at), ...mark(piece) }, piece.text)]);
}

// A wide row is stored as several pieces, and a very long cell as pieces with no cells.
const rowsOf = (pieces) => [...Map.groupBy(pieces, (piece) => piece.block).values()];
const cellsOf = (row) => row.flatMap((piece) => piece.cells);

// Rows that give a column another name get a header of their own.
function underHeaders(rows) {
  const tables = [];
  for (const row of rows) {
    const fits = tables.length && cellsOf(row).every(([column, name]) => (tables.at(-1).names.get(column) ?? name) === name);
    if (!fits) tables.push({ names: new Map(), rows: [] });
    for (const [column, name] of cellsOf(row)) tables.at(-1).names.set(column, name);
    tables.at(-1).rows.push(row);
  }
  return tables;
}

function table({ names, rows }, opener, mark) {
  const columns = [...names.keys()].sort((a, b) => a - b);
  const valueIn = (row, column) => cellsOf(row).find((cell) => cell[0] === column)?.[2];
  const kinds = columns.map((column) => columnKind(rows.map((row) => valueIn(row, column))));
  const across = (attributes, text) => h("tr", attributes, h("td.across", { colspan: columns.length }, text));
  const drawn = (row) => {
    const isWhole = row.length === 1;
    const cell = (column, at) => {
      const piece = !isWhole && row.find((each) => each.cells.some((own) => own[0] === column));
      const attributes = piece ? mark(piece) : {};
      return h("td", { ...attributes, class: [attributes.class, kinds[at]].join(" ") }, valueIn(row, column));
    };
    const subheading = row[0] !== opener && row[0].before.trim();
    return [
      subheading ? across({ class: "subheading" }, subheading) : null,
      cellsOf(row).length > 0 && h("tr", isWhole ? mark(row[0]) : {}, columns.map(cell)),
      row.filter((piece) => !piece.cells.length).map((piece) => across(mark(piece), piece.text)),
    ];
  };
  return grid(columns.map((column) => names.get(column)), kinds, rows.map(drawn));
}

// A record that stands alone reads best from top to bottom.
function fields(row, mark) {
  const field = ([, name, value]) => [h("dt", breakable(name)), h("dd", { dir: "auto" }, value)];
  return h("div.fields.card", row.map((piece) => h("dl", mark(piece), piece.cells.length ? piece.cells.map(field) : h("dd.across", piece.text))));
}

function drawn(pieces, mark) {
  const [{ type, line, heading }] = pieces;
  const caption = (words) => words && h("p.caption", words);
  if (type === "prose") return h("p", { dir: "auto" }, spans(pieces, mark));
  if (type === "line") return h(line ? "pre.numbered" : "pre", spans(pieces, mark));
  if (type === "code") return [caption(line && `line ${line}`), h("pre", spans(pieces, mark))];
  const rows = rowsOf(pieces);
  const isAlone = type === "record" && rows.length === 1;
  return [caption(type === "record" && heading), isAlone ? fields(rows[0], mark) : underHeaders(rows).map((each) => table(each, pieces[0], mark))];
}

// `here` names the source and its version.
export function text(page, here, sought) {
  let shownFolio;
  const block = (pieces) => {
    const [first] = pieces;
    const folio = first.page ? `p. ${first.page}` : first.day;
    const turn = folio && folio !== shownFolio && h("p.folio", (shownFolio = folio));
    return [turn, between(first.before, page.title, first), drawn(pieces, (piece) => marked(piece, here.capture, sought))];
  };
  const content = [page.blocks.map(block), between(page.after)];
  const article = h("article.text.card", content);
  if (!article.children.length) article.append(h("p.aside", "It is empty."));
  (article.querySelector(".sought") ?? article.querySelector(".marked"))?.setAttribute("tabindex", 0);
  const wrap = article.querySelector("pre") && h("label.wrap", h("input", { type: "checkbox" }), "Wrap lines");
  const hint = page.start > 0 ? ["Continued. ", link("source", here, "Read from the start")] : "Click a sentence, row or line to open its fact.";
  const pager = h("p.pager", page.next && link("source", { ...here, start: page.next }, "Next page"));
  return h("div.reading", h("p.hint", h("span.quiet", hint), wrap), article, pager);
}
