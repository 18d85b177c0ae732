// One source: its text, facts, tables and runs, and its erasure.

import { api } from "./api.js";
import { paged } from "./browse.js";
import { changes, ending } from "./changes.js";
import { badge, empty, h, link, projectBadge } from "./dom.js";
import { confirmErasure } from "./erase.js";
import { factList } from "./fact.js";
import { minute, sourceName } from "./format.js";
import { query } from "./query.js";
import { text } from "./text.js";

const addressOf = ({ capture, handle }) => ({ capture, run: handle });

function digest(shown) {
  const none = "It has no digest on record: it was short enough to show whole, was purged from a history, or lost some words to an erasure.";
  return h("aside.digest", h("h2", "What the model saw"), shown ? h("pre", { tabindex: 0 }, shown) : empty(none));
}

function picker({ versions, shown }, { id, show }) {
  const label = (each) => [each.handle ?? each.note, `${minute(each.stored_at)} UTC`, each.earlier && "earlier", each.is_outdated && "outdated"].filter(Boolean).join(" · ");
  const option = (each) => h("option", { selected: each.capture === shown.capture && each.handle === shown.handle }, label(each));
  const onchange = ({ target }) => link("source", { id, show, ...addressOf(versions[target.selectedIndex]) }).click();
  return versions.length > 1 && h("select", { "aria-label": "Version", onchange }, versions.map(option));
}

function earlierRun({ handle }, runs, { id, show }) {
  const latest = runs.find((run) => !run.earlier);
  return h("p.caution", `${handle} is an earlier run, so what it says may no longer be so. `, latest && link("source", { id, show, ...addressOf(latest) }, `The latest is ${latest.handle}.`));
}

export async function source(given) {
  const { id } = given;
  const about = await api("source", { id, capture: given.capture, run: given.run });
  const { shown } = about;
  const here = { id, ...addressOf(shown) };
  const runs = about.versions.filter((each) => each.handle && each.series === shown.series);
  const views = {
    text: async () => {
      const page = await api("source/text", { ...given, ...here });
      return h(shown.handle ? "div.beside" : "div", shown.handle && digest(page.digest), text(page, here, given.at));
    },
    facts: async () => paged("source", given, await api("source/facts", { ...given, ...here }), factList, empty("It states no facts.")),
    query: () => [!shown.handle && shown.is_outdated && h("p.caution", "A query reads this source's latest version."), query(given, here)],
    runs: () => changes(here, runs, about.more_versions),
  };
  // Notes are many captures of one fact each.
  const usual = about.is_notes && !given.capture ? "facts" : "text";
  const show = Object.hasOwn(views, given.show) ? given.show : usual;
  const labels = { text: "Text", facts: "Facts", query: "Query", runs: (runs.length > 1 || shown.earlier || show === "runs") && "Changes" };
  const version = given.capture || given.run ? here : { id };
  const tab = ([each, label]) => label && h("a", { href: link("source", { ...version, show: each }).hash, "aria-current": each === show && "true" }, label);
  const name = sourceName({ title: about.title, source: about.name });
  const onclick = () => confirmErasure(name, { source: about.erased_as });
  const whence = [about.name !== name && about.name, `${about.is_notes ? "Last stored" : "Stored"} ${minute(shown.stored_at)} UTC`];
  const hasVersions = show === "text" || shown.handle || (show === "facts" && !about.is_notes);
  return [
    h("h1", badge(id, "label"), h("bdi", name)),
    h("p.meta", h("bdi", whence.filter(Boolean).join(" · ")), shown.handle && badge(`result ${shown.handle}`), ending(shown), projectBadge(shown.project)),
    h("div.toolbar", h("div.tabs", Object.entries(labels).map(tab)), hasVersions && show !== "runs" && picker(about, { id, show }), h("button.danger", { onclick, "aria-label": "Erase this source…" }, "Erase", h("span", " this source"), "…")),
    shown.earlier && earlierRun(shown, runs, { id, show }),
    await Promise.all([views[show]()].flat()),
  ];
}
