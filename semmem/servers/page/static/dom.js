// Building elements. A string is only ever a text node, so stored text cannot become markup.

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
  h("a", { href: `#${view}?${new URLSearchParams(parameters)}` }, children);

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

export const tiles = (entries) =>
  h("dl.tiles", entries.map(([name, value]) => h("div", h("dt", name), h("dd", value))));

let toastTimer;
export function toast(text) {
  const element = put(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(element), 5000);
}
