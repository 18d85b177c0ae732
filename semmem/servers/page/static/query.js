// A box for SQL on a source's tables, with their names at hand.

import { api, oneAtATime, queryOf } from "./api.js";
import { breakable, columnKind, grid } from "./cells.js";
import { empty, h, problem, put } from "./dom.js";
import { count, number, sentence } from "./format.js";

const FEW_TABLES = 8;
const everything = (table) => `SELECT * FROM ${table.name}`;

function answer({ columns, rows, total, cautions }) {
  const kinds = columns.map((_, at) => columnKind(rows.map((row) => row[at])));
  const cell = (value, at) => h("td", { class: kinds[at] }, value == null ? h("span.quiet", "null") : h("div", value));
  const size = `${count(total, "row")}, ${count(columns.length, "column")}`;
  const hidden = total - rows.length;
  const shown = hidden ? `${number(rows.length)} of ${size}. ${count(hidden, "row")} not shown: group or filter them, or add LIMIT and OFFSET.` : size;
  return [
    cautions.map((words) => h("p.caution", sentence(words))),
    h("p.quiet", { role: "status" }, shown),
    rows.length ? grid(columns, kinds, rows.map((row) => h("tr", row.map(cell)))) : empty("No row matches."),
  ];
}

function names(tables, insert, show) {
  const column = ([name, type]) => h("button.column", { type: "button", onclick: () => insert(name) }, h("span", breakable(name)), h("span.quiet", type));
  const entries = tables.map((table, at) =>
    h(
      "details",
      { open: at === 0 },
      h("summary", h("strong", table.name), h("span.quiet", count(table.size, "row")), table.title ? h("span.meta", { title: table.title }, table.title) : null),
      table.parent && h("p.quiet", `_parent is ${table.parent}._row`),
      h("button.plain", { type: "button", onclick: () => show(everything(table)) }, `Show ${table.name}`),
      table.columns.map(column),
    ),
  );
  const words = tables.map(({ name, title, columns, labels = [] }) => [name, title, columns.map(([each]) => each), labels].join("\n").toLowerCase());
  const oninput = ({ target }) => entries.forEach((each, at) => (each.hidden = !words[at].includes(target.value.trim().toLowerCase())));
  const label = "Find a table, column or row";
  const filter = tables.length > FEW_TABLES && h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  return h("aside.tables", h("h2", count(tables.length, "table"), h("span.quiet", "A click inserts a column")), filter, h("div.card", entries));
}

export async function query(given, here) {
  const tables = await api("source/tables", here);
  let asked = given.sql ?? everything(tables[0]);
  const outcome = h("div.outcome");
  const run = oneAtATime(async () => {
    const sql = box.value;
    if (box.isConnected && sql !== asked) history.pushState(null, "", `#source?${queryOf({ ...given, sql })}`);
    asked = sql;
    outcome.ariaBusy = "true";
    put(outcome, sql.trim() ? await api("query", { sql }).then(answer, problem) : empty("Write a SELECT, or pick a table."));
    outcome.ariaBusy = null;
  });
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run();
  const box = h("textarea", { rows: 4, "aria-label": "SQL", spellcheck: "false", autocapitalize: "off", onkeydown }, asked);
  box.selectionStart = box.value.length;
  const insert = (name) => {
    const space = /[\w*]$/.test(box.value.slice(0, box.selectionStart)) ? " " : "";
    box.setRangeText(space + name, box.selectionStart, box.selectionEnd, "end");
    box.focus();
  };
  const show = (sql) => {
    box.value = sql;
    box.scrollIntoView({ block: "nearest" });
    run();
  };
  await run();
  const hint = h("span.quiet", "SQLite. Ctrl+Enter runs it.");
  return h("div.querying", h("div.statement-box", box, h("div.heading", hint, h("button.primary", { onclick: run }, "Run"))), names(tables, insert, show), outcome);
}
