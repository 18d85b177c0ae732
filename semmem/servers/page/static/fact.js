// Facts in a list, and one fact with its quote, sources and history.

import { api } from "./api.js";
import { pairs } from "./cells.js";
import { badge, h, link, problem, projectBadge, put } from "./dom.js";
import { confirmErasure } from "./erase.js";
import { count, day, sourceName } from "./format.js";

const VOICES = { note: "note", model: "gist" };
const STYLES = { line: ".verbatim", code: ".verbatim.code" };
const panel = document.getElementById("fact");

const isVerbatim = (fact) => ["code", "line"].includes(fact.type);
const quoted = ({ quote }) => ({ capture: quote.capture, at: quote.start });
const words = (fact) =>
  fact.cells?.length ? pairs(fact.cells) : h(`span.words${STYLES[fact.type] ?? ""}`, { dir: "auto" }, fact.speaker ? `${fact.speaker}: ` : "", fact.text);

function marks(fact) {
  return [
    VOICES[fact.origin] && badge([VOICES[fact.origin], fact.note].filter(Boolean).join(" ")),
    fact.kind !== "fact" && badge(fact.kind),
    fact.valid_to && badge(`outdated as of ${day(fact.valid_to)}`, "warning"),
    fact.earlier && badge(fact.label === fact.handle ? "earlier run" : `earlier run ${fact.handle}`, "warning"),
    projectBadge(fact.project),
    fact.disputed_by?.length > 0 && badge("sources disagree", "warning"),
    fact.sources.length > 1 && badge(count(fact.sources.length, "source")),
  ];
}

function place(fact) {
  const line = isVerbatim(fact) && fact.quote.line && `line ${fact.quote.line}`;
  const date = fact.date ?? (fact.origin === "note" && fact.valid_from);
  const parts = [sourceName(fact), fact.heading, fact.quote.page && `p. ${fact.quote.page}`, line, date && day(date)];
  return h("bdi", parts.filter(Boolean).join(" · "));
}

export function factList(facts, extra = () => null, isWeak = false) {
  const item = (fact) =>
    h(
      "button.fact",
      { type: "button", onclick: () => openFact(fact.id, quoted(fact), fact.disputed_by) },
      words(fact),
      h("span.meta", badge(fact.label, "label"), place(fact), isWeak && badge("weak match", "warning"), marks(fact)),
      extra(fact),
    );
  return h("ol.facts.card", facts.map((fact) => h("li", item(fact))));
}

function inSource({ fact, before, after, is_open: isOpen }, position) {
  const heading = [badge(fact.label, "label"), place(fact), fact.earlier && badge("earlier run", "warning"), !isOpen && badge("no longer says it", "warning")];
  return h(
    "details.place",
    { open: position === 0 },
    h("summary", heading),
    h(`blockquote${STYLES[fact.type] ?? ""}`, { dir: "auto" }, before, h("mark", fact.quote.text), after),
    link("source", { id: fact.label, ...quoted(fact) }, "Read it in ", fact.source),
  );
}

function period(fact, current) {
  const span = `${day(fact.valid_from)} to ${fact.valid_to ? day(fact.valid_to) : "now"}`;
  const why = fact.closed_because ? `, ${fact.closed_because} ${day(fact.closed_at)}` : "";
  const said = fact.id === current.id ? words(fact) : h("button.plain", { onclick: () => openFact(fact.id) }, words(fact));
  return h(fact.valid_to ? "li.closed" : "li", said, h("span.meta", fact.note && badge(fact.note), `${span} · recorded ${day(fact.recorded_at)}${why}`));
}

function details([{ places, sources, history }, ...rivals]) {
  const { fact } = places[0];
  const some = places.length < sources ? `${places.length} of ${sources}` : null;
  return [
    h("p.statement", words(fact)),
    h("p.meta", h("code", fact.id), `importance ${fact.importance}`, fact.key && h("code", fact.key), marks(fact)),
    h("h2", sources > 1 ? "In its sources" : "In its source", h("span.quiet", some)),
    places.map(inSource),
    rivals.length > 0 && [h("h2", "Disagrees with"), factList(rivals.map((rival) => rival.places[0].fact))],
    h("h2", "History"),
    h("ol.history", history.map((each) => period(each, fact))),
    h("div.actions", h("button.danger", { onclick: () => confirmErasure("this fact", { fact: fact.id }) }, "Erase this fact…")),
  ];
}

// `where` picks the place to show first, by its capture, label and offset.
export async function openFact(id, where = {}, rivals = []) {
  const requests = [id, ...rivals].map((each) => api(`facts/${each}`, where));
  const content = await Promise.all(requests).then(details).catch(problem);
  const close = h("button.close", { "aria-label": "Close", onclick: () => panel.close() }, "×");
  put(panel, close, content);
  if (!panel.open) panel.showModal();
  close.focus();
}
