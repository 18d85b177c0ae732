// A line chart, and the bill as a table with bars.

import { empty, h, svg, table } from "./dom.js";
import { inflected, number } from "./format.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM, MARGINS] = [240, 58, 8, 12, 26, 50];

function roundStep(most) {
  const rough = Math.max(most / 4, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

// Each series has a name, a colour and a value for each of `xs`. `ends` label the axis.
export function lineChart({ title, xs, series, ends, describe, stepped = false }) {
  // Drawn at the window's width, so that its text is as large in a narrow one.
  const width = document.querySelector("main").clientWidth - MARGINS;
  const most = Math.max(1, ...series.flatMap((each) => each.values));
  const step = roundStep(most);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
  const x = (at) => LEFT + ((width - LEFT - RIGHT) * (xs[at] - xs[0])) / (xs.at(-1) - xs[0] || 1);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / ticks.at(-1);
  const line = ({ name, colour, values }) => {
    const path = values.map((value, at) => (!at ? `M${x(0)} ${y(value)}` : stepped ? `H${x(at)}V${y(value)}` : `L${x(at)} ${y(value)}`));
    const dot = (value, at) =>
      svg("circle", { cx: x(at), cy: y(value), r: xs.length > 40 ? 1.5 : 3 }, svg("title", {}, `${describe(at)}\n${name}: ${number(value)}`));
    return svg(
      "g",
      { style: { "--colour": colour } },
      svg("path", { class: "area", d: `${path.join("")}V${y(0)}H${x(0)}Z` }),
      svg("path", { class: "line", d: path.join("") }),
      values.map(dot),
    );
  };
  const summary = series.map((each) => `${each.name} ends at ${number(each.values.at(-1))}`).join("; ");
  return h(
    "figure.chart.card",
    h("figcaption", series.map((each) => h("span.key", { style: { "--colour": each.colour } }, each.name))),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${title}. ${summary}.` },
      ticks.map((tick) => [
        svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
        svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
      ]),
      svg("text", { x: LEFT, y: HEIGHT - 6 }, ends[0]),
      svg("text", { x: width - RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, ends[1]),
      series.map(line),
    ),
  );
}

// A cost is what was spent, and then what may come on top of it.
export const costCell = ([spent, ...more]) => [spent, more.map((each) => h("span.meta", `plus ${inflected(each)}`))];
export const costTile = ([spent, ...more]) => ["Spent on models", spent, ...more.map((each) => `plus ${inflected(each)}`)];

export function billTable({ lines, cost }) {
  if (!lines.length) return empty("No model was paid.");
  const counted = (heading, name) => [heading, (line) => number(line[name]), "number"];
  const counts = { Calls: "calls", Input: "input_tokens", "Cache read": "cache_read_tokens", "Cache write": "cache_write_tokens", Output: "output_tokens" };
  const sums = Object.values(counts).map((name) => [name, lines.reduce((sum, line) => sum + line[name], 0)]);
  const total = { purpose: "Total", cost, ...Object.fromEntries(sums) };
  const columns = [
    ["Purpose", (line) => [line.purpose, h("span.meta", line.model)], "wide"],
    ...Object.entries(counts).map((each) => counted(...each)),
    ["Spent", (line) => (line.unpriced === line.calls ? "unknown" : costCell(line.cost)), "number"],
  ];
  return [
    table(columns, lines.length > 1 ? [...lines, total] : lines, (line) => ({ class: line === total && "total" })),
    lines.some((line) => line.unconfirmed) && h("p.quiet", "An unconfirmed call got no report of its usage, as after a timeout. It may have cost nothing."),
  ];
}
