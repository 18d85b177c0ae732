// Building elements. A string is only ever a text node, so stored text cannot become markup.

import { queryOf } from "./api.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

// h("p.quiet", { id: "x" }, "text"); the attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, rest);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const empty = (...children) => h("p.empty", children);
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const link = (view, parameters, ...children) =>
  h("a", { href: `#${view}?${queryOf(parameters)}` }, children);

// A column is [heading, cell, class].
export function table(columns, rows) {
  const row = (tag, content) =>
    h("tr", columns.map((column) => h(tag, { class: column[2] }, content(column))));
  return h(
    "div.scrolls",
    h(
      "table",
      h("thead", row("th", ([heading]) => heading)),
      h("tbody", rows.map((item) => row("td", ([, cell]) => cell(item)))),
    ),
  );
}

// Rows of [column, name, value] cells, as a table. Rows with other columns get a header of their own.
export function cellTable(rows, attributesOf = () => ({})) {
  const tables = [];
  rows.forEach((cells, at) => {
    const fits = tables.length && cells.every(([column, name]) => (tables.at(-1).names.get(column) ?? name) === name);
    if (!fits) tables.push({ names: new Map(), rows: [] });
    for (const [column, name] of cells) tables.at(-1).names.set(column, name);
    tables.at(-1).rows.push(at);
  });
  return tables.map(({ names, rows: own }) => {
    const columns = [...names].sort(([a], [b]) => a - b);
    const row = (at) => h("tr", attributesOf(at), columns.map(([column]) => h("td", rows[at].find((cell) => cell[0] === column)?.[2])));
    const header = columns.some(([, name]) => name) && h("thead", h("tr", columns.map(([, name]) => h("th", name))));
    return h("div.scrolls.cells", h("table", header, h("tbody", own.map(row))));
  });
}

// Enter and Space do to an element with role="button" what they do to a real one.
export function activate(event, action) {
  if (!["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  action();
}

// A command that works as shown, on this store and namespace.
export const command = ({ program, flags }, words) => h("code.command", `${program} ${words} ${flags}`);

export const tiles = (entries) =>
  h("dl.tiles", entries.map(([name, value]) => h("div", h("dt", name), h("dd", value))));

let toastTimer;
export function toast(text) {
  const element = put(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(element), 5000);
}
