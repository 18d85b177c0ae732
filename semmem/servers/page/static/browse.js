// Sources, threads and topics, a page at a time.

import { api, oneAtATime } from "./api.js";
import { badge, command, empty, h, link, problem, projectBadge, put, table } from "./dom.js";
import { factList } from "./fact.js";
import { count, minute, number, sourceName } from "./format.js";

// Earlier pages are in the browser's history.
export function paged(view, given, page, render, nothing) {
  const { start, ...first } = given;
  return [
    page.items.length ? render(page.items) : nothing,
    h(
      "p.pager",
      start ? link(view, first, "First page") : null,
      page.next && link(view, { ...first, start: page.next }, "Next page"),
    ),
  ];
}

function named(row) {
  const name = sourceName({ title: row.title, source: row.name });
  const marks = [row.handle && badge(`result ${row.handle}`), row.earlier_runs > 0 && badge(count(row.earlier_runs, "earlier run")), projectBadge(row.project)];
  return h("div.labelled", badge(row.label, "label"), h("div", link("source", { id: row.label }, name), h("span.meta", name !== row.name && h("bdi", row.name), marks)));
}

const SOURCE_COLUMNS = [
  ["Source", named, "wide"],
  ["Open facts", (row) => number(row.open_facts), "number"],
  ["Last read (UTC)", (row) => minute(row.recorded_at), "number"],
];

export async function sources(given) {
  const list = h("div");
  const load = async (request) => {
    const nothing = request.filter ? empty("No source matches.") : empty("Nothing is stored yet. ", link("add", {}, "Add files or text"));
    return paged("sources", request, await api("sources", request), (rows) => table(SOURCE_COLUMNS, rows), nothing);
  };
  const oninput = oneAtATime(async () => {
    const request = { filter: filter.value };
    if (filter.isConnected) history.replaceState(null, "", `#sources?${new URLSearchParams(request)}`);
    put(list, await load(request).catch(problem));
  });
  const label = "Filter by name, label or project";
  const filter = h("input", { type: "search", value: given.filter, placeholder: label, "aria-label": label, oninput });
  return [h("div.heading", h("h1", "Sources"), filter), put(list, await load(given))];
}

export async function threads(given, settings) {
  const columns = [
    ["Thread", (row) => link("thread", { id: row.id }, row.id), "wide"],
    ["State", (row) => badge(row.ended ? "ended" : "open")],
    ["Messages", (row) => number(row.messages), "number"],
    ["Updated (UTC)", (row) => minute(row.updated_at), "number"],
  ];
  const nothing = empty("No conversation is on record. Start one with ", command(settings, "thread add first user Hello"));
  return [h("h1", "Threads"), paged("threads", given, await api("threads", given), (rows) => table(columns, rows), nothing)];
}

export async function thread(given) {
  const message = (each) =>
    h(
      each.role === "user" ? "li.card.asked" : "li.card",
      h("span.meta", h("strong", each.speaker ?? each.role), minute(each.time), each.type !== "message" && badge(each.type)),
      h("span.words", { dir: "auto" }, each.content),
    );
  const render = (messages) => h("ol.messages", messages.map(message));
  return [h("h1", given.id), paged("thread", given, await api("thread", given), render, empty("No more messages."))];
}

export async function topics(given, settings) {
  const card = (each) =>
    h("li.card", link("topic", { id: each.slug }, each.name), h("p", each.gist), h("span.meta", count(each.facts, "fact")));
  const nothing = empty("There are no topics yet. Make them with ", command(settings, "consolidate --force"));
  return [h("h1", "Topics"), paged("topics", given, await api("topics"), (rows) => h("ol.topics", rows.map(card)), nothing)];
}

export async function topic(given) {
  const page = await api("topic", given);
  return [h("h1", page.name), paged("topic", given, page, factList, empty("None of its facts holds any longer."))];
}
