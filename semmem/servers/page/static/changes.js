// A tool result's runs, and what changed in the one in view.

import { api } from "./api.js";
import { breakable } from "./cells.js";
import { badge, empty, h, link, table } from "./dom.js";
import { count, inflected, minute, number, sentence } from "./format.js";

const WHY_NOT = {
  first: "This is the first run, so there is nothing to compare it with.",
  gone: "The run before it is no longer stored.",
  large: "These runs are too large to compare line by line. A query can compare them by their handles.",
};
const TONES = { "now fails": "bad", "now passes": "good", added: "good", removed: "bad", changed: "warning" };

export const ending = ({ status }) => status != null && badge(status < 0 ? `killed by signal ${-status}` : `exit status ${status}`, status ? "bad" : "good");

function differences({ why_not: whyNot, summary, items, total }) {
  if (whyNot) return empty(WHY_NOT[whyNot]);
  const item = ({ kind, text }) => h("li", badge(kind, TONES[kind]), h("bdi.verbatim", breakable(text)));
  return h(
    "div.card",
    h("p.summary", sentence(inflected(summary))),
    h("ol", items.map(item)),
    total > items.length && h("p.summary.quiet", `${count(total - items.length, "more change")} not shown.`),
  );
}

export async function changes(here, runs, moreVersions) {
  const columns = [
    ["Run", (run) => [link("source", { id: here.id, run: run.handle, show: "runs" }, run.handle), " ", !run.earlier && badge("latest", "label"), " ", ending(run)], "wide"],
    ["Stored (UTC)", (run) => minute(run.stored_at), "number"],
  ];
  return h(
    "div.comparing",
    h("section", h("h2", "Runs"), table(columns, runs, (run) => ({ "aria-current": run.handle === here.run && "true" })), moreVersions > 0 && h("p.quiet", `${number(moreVersions)} older versions of this source are not listed.`)),
    h("section.changes", h("h2", `What changed in ${here.run}`), differences(await api("source/changes", here))),
  );
}
