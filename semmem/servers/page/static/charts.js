// A line chart, and the bill as a table with bars.

import { empty, h, svg, table } from "./dom.js";
import { dollars, number } from "./format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [960, 250, 62, 14, 12, 26];

function roundStep(most) {
  const rough = Math.max(most / 4, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

// Each series has a name, a colour and a value for each of `xs`. `ends` label the axis.
export function lineChart({ title, xs, series, ends, describe, stepped = false }) {
  const most = Math.max(1, ...series.flatMap((each) => each.values));
  const step = roundStep(most);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
  const x = (at) => LEFT + ((WIDTH - LEFT - RIGHT) * (xs[at] - xs[0])) / (xs.at(-1) - xs[0] || 1);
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
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}. ${summary}.` },
      ticks.map((tick) => [
        svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(tick), y2: y(tick) }),
        svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
      ]),
      svg("text", { x: LEFT, y: HEIGHT - 6 }, ends[0]),
      svg("text", { x: WIDTH - RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, ends[1]),
      series.map(line),
    ),
  );
}

export function billTable({ lines }) {
  if (!lines.length) return empty("No model was paid.");
  const most = Math.max(...lines.map((line) => line.cost ?? 0)) || 1;
  const tokens = (heading, name) => [heading, (line) => number(line[`${name}_tokens`]), "number"];
  const cost = (line) => (line.unconfirmed ? "up to " : "") + dollars(line.unpriced ? null : line.cost);
  const share = (line) => h("span.bar", h("i", { style: { width: `${(100 * line.cost) / most}%` } }));
  const columns = [
    ["Purpose", (line) => line.purpose],
    ["Model", (line) => line.model],
    ["Calls", (line) => number(line.calls), "number"],
    tokens("Input", "input"),
    tokens("Cache read", "cache_read"),
    tokens("Cache write", "cache_write"),
    tokens("Output", "output"),
    ["Cost", cost, "number"],
    ["Share", share, "wide"],
  ];
  return table(columns, lines);
}
