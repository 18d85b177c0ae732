// Stored values as a table that scrolls sideways, so that no word is ever broken to fit.

import { h } from "./dom.js";

const FIGURE = /^[-+−(]?[$€£¥]? ?[-−(]?\d[\d,. ]*\)?(?: ?%\)?)?$|^[$€£¥]? ?[-–—]$/;
const [LONG, VERY_LONG] = [32, 150];

// The class of a column's cells.
export function columnKind(values) {
  const filled = values.filter((value) => value && value !== "null");
  if (filled.length && filled.every((value) => FIGURE.test(value))) return "number";
  const longest = Math.max(...filled.map((value) => value.length));
  return longest > VERY_LONG ? "long very" : longest > LONG ? "long" : null;
}

// A name such as address.post_code wraps between its parts.
export const breakable = (name) => name.split(/(?<=[._])|(?<=[a-z])(?=[A-Z])/).map((part) => [part, h("wbr")]);

export function grid(names, kinds, rows) {
  const header = names.some(Boolean) && h("thead", h("tr", names.map((name, at) => h("th", { class: kinds[at] }, name))));
  return h("div.scrolls.cells", h("table", header, h("tbody", rows)));
}

// One row of [column, name, value] cells, each value under its name. It wraps to any width.
export const pairs = (cells) =>
  h("span.pairs", cells.map(([, name, value]) => h(name ? "span" : "span.unnamed", name ? h("small", name) : null, h("bdi", value))));
