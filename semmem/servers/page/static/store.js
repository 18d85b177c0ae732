// The store: its size, its growth and its upkeep.

import { api } from "./api.js";
import { billTable, costTile, lineChart } from "./charts.js";
import { badge, command, empty, h, tiles } from "./dom.js";
import { bytes, minute, number } from "./format.js";

function growthChart(growth) {
  if (!growth.length) return empty("Nothing is stored yet.");
  return lineChart({
    title: "Facts over time",
    xs: growth.map(([time]) => Date.parse(time)),
    series: [
      { name: "On record", colour: "var(--keywords)", values: growth.map((point) => point[1]) },
      { name: "Open", colour: "var(--accent)", values: growth.map((point) => point[2]) },
    ],
    ends: [minute(growth[0][0]), `${minute(growth.at(-1)[0])} UTC`],
    describe: (at) => minute(growth[at][0]),
    stepped: true,
  });
}

export async function store(_, settings) {
  const { stats, bill, growth, not_due: notDue } = await api("store");
  const counts = { facts: "Open facts", closed: "Closed facts", sources: "Sources", threads: "Threads", topics: "Topics", pending: "Pending sources" };
  const upkeep = notDue ? [badge("not due"), " ", notDue] : [badge("due", "warning"), " Run ", command(settings, "consolidate")];
  return [
    h("h1", "Store"),
    h("p.meta", [stats.path, stats.backend, `quantization ${stats.quantization}`, stats.embedder, `${bytes(stats.disk_bytes)} on disk`].join(" · ")),
    tiles(Object.entries(counts).map(([key, name]) => [name, number(stats[key])])),
    h("h2", "Savings and costs", h("span.quiet", "a token counts once, not on every turn")),
    tiles([
      ["Tokens kept out", number(stats.tokens_kept_out), "tool results, less their digests"],
      ["Tokens read back", number(stats.tokens_read_back), "by searches, reads and queries"],
      ["Tokens saved", number(stats.tokens_saved), "the difference"],
      costTile(bill.cost),
    ]),
    h("h2", "Growth", h("span.quiet", "facts")),
    growthChart(growth),
    h("h2", "Consolidation"),
    h("p.report.card", upkeep),
    h("h2", "The bill"),
    billTable(bill),
  ];
}
