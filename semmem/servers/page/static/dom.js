// Building elements. A string is only ever a text node, so stored text cannot become markup.

import { queryOf } from "./api.js";
import { folderName } from "./format.js";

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

export const projectBadge = (folder) => folder && h("span.badge.outlined", { title: folder }, `project ${folderName(folder)}`);

// A column is [heading, cell, class]. In a narrow window each row is stacked, and names its cells.
export function table(columns, rows, attributesOf = () => ({})) {
  const cells = (item) => columns.map(([heading, cell, kind]) => h("td", { class: kind, "data-name": heading }, cell(item)));
  const header = h("thead", h("tr", columns.map(([heading, , kind]) => h("th", { class: kind }, heading))));
  return h("div.scrolls.listing", h("table", header, h("tbody", rows.map((item) => h("tr", attributesOf(item), cells(item))))));
}

// Enter and Space do to an element with role="button" what they do to a real one.
export function activate(event, action) {
  if (!["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  action();
}

// A command that works as shown, on this store and namespace.
export const command = ({ program, flags }, words) => h("code.command", `${program} ${words} ${flags}`);

// An entry is [name, value, ...remarks].
export const tiles = (entries) =>
  h("dl.tiles", entries.map(([name, value, ...remarks]) => h("div", h("dt", name), h("dd", value), remarks.map((each) => each && h("dd.quiet", each)))));

let toastTimer;
export function toast(text) {
  const element = put(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(element), 5000);
}
