// Research runs, and the report of one.

import { api } from "./api.js";
import { paged } from "./browse.js";
import { billTable, lineChart } from "./charts.js";
import { activate, command, empty, h, link, table, tiles, toast } from "./dom.js";
import { openFact } from "./fact.js";
import { dollars, minute, number } from "./format.js";

export async function runs(given, settings) {
  const columns = [
    ["Question", (row) => link("run", { id: row.run }, row.question), "wide"],
    ["Tokens read", (row) => number(row.tokens_read), "number"],
    ["Carried", (row) => number(row.tokens_carried), "number"],
    ["Cost", (row) => dollars(row.bill.cost), "number"],
    ["Ended (UTC)", (row) => minute(row.ended_at), "number"],
  ];
  const nothing = empty("No run has ended here. Try ", command(settings, 'research "What are the main findings?"'));
  return [h("h1", "Research runs"), paged("runs", given, await api("runs", given), (rows) => table(columns, rows), nothing)];
}

// The server gives the report as [tag, attributes, ...children], the same tree that it exports.
function built(node, excerpts) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...children] = node;
  const follow = (event) => {
    event.preventDefault();
    const quote = document.getElementById(attributes.href.slice(1));
    quote.scrollIntoView({ block: "center" });
    quote.focus({ preventScroll: true });
  };
  const cited = excerpts[attributes.id?.replace("quote-", "")];
  const open = () => openFact(cited.fact, { capture: cited.capture, label: cited.label, at: cited.start });
  const opens = cited?.fact && { role: "button", onclick: () => getSelection().isCollapsed && open(), onkeydown: (event) => activate(event, open) };
  const behaviour = attributes.href?.startsWith("#") ? { onclick: follow } : cited && { tabindex: 0, ...opens };
  return h(tag, { ...attributes, ...behaviour }, children.map((child) => built(child, excerpts)));
}

function promptSizes(steps) {
  const describe = (at) => `${at + 1}. ${steps[at].action} ${steps[at].subject}`;
  const columns = [
    ["Step", (step) => describe(steps.indexOf(step)), "wide"],
    ["Without semmem", (step) => number(step.read), "number"],
    ["With semmem", (step) => number(step.carried), "number"],
  ];
  return [
    lineChart({
      title: "Tokens in the prompt at each step",
      xs: [...steps.keys()],
      series: [
        { name: "Without semmem: everything read so far", colour: "var(--keywords)", values: steps.map((step) => step.read) },
        { name: "With semmem", colour: "var(--accent)", values: steps.map((step) => step.carried) },
      ],
      ends: ["step 1", `step ${steps.length}`],
      describe,
    }),
    h("details", h("summary", "The steps as a table"), table(columns, steps)),
  ];
}

// A browser notes in a downloaded file where it came from, and the server's address holds the token.
async function save(id, format) {
  const href = URL.createObjectURL(new Blob([await api("run/export", { id, format })]));
  h("a", { href, download: `report-${id}.${format}`, referrerpolicy: "no-referrer" }).click();
  URL.revokeObjectURL(href);
}

export async function run(given) {
  const report = await api("run", given);
  const ratio = report.tokens_read / report.tokens_carried;
  const download = ([format, name]) => h("button", { onclick: () => save(given.id, format).catch((error) => toast(error.message)) }, name);
  return [
    h("p.downloads", h("span.quiet", "Download"), Object.entries({ html: "HTML", md: "Markdown", json: "JSON" }).map(download)),
    h("div.sheet.card", built(report.article, report.excerpts)),
    h("h2", "Account"),
    tiles([
      ["Tokens read", number(report.tokens_read)],
      ["Tokens carried", number(report.tokens_carried)],
      ["Read for each carried", Number.isFinite(ratio) ? number(Math.round(ratio)) : "–"],
      ["Cost", dollars(report.bill.cost)],
    ]),
    h("h2", "Prompt size at each step", h("span.quiet", "tokens")),
    promptSizes(report.steps),
    h("h2", "The bill"),
    billTable(report.bill),
  ];
}
