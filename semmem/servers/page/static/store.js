// The store: its size, its growth and its upkeep.

import { api } from "./api.js";
import { billTable, lineChart } from "./charts.js";
import { badge, command, empty, h, tiles } from "./dom.js";
import { minute, number } from "./format.js";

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
  const { stats, growth, not_due: notDue } = await api("store");
  const counts = { facts: "Open facts", closed: "Closed facts", sources: "Sources", threads: "Threads", topics: "Topics", pending: "Pending sources", tokens_saved: "Tokens saved" };
  const upkeep = notDue ? [badge("not due"), " ", notDue] : [badge("due", "warning"), " Run ", command(settings, "consolidate")];
  return [
    h("h1", "Store"),
    h("p.meta", [stats.path, stats.backend, `quantization ${stats.quantization}`, stats.embedder].join(" · ")),
    tiles(Object.entries(counts).map(([key, name]) => [name, number(stats[key])])),
    h("h2", "Growth", h("span.quiet", "facts")),
    growthChart(growth),
    h("h2", "Consolidation"),
    h("p.report.card", upkeep),
    h("h2", "The bill"),
    billTable(stats.bill),
  ];
}
