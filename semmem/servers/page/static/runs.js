// Research runs, and the report of one.

import { api } from "./api.js";
import { paged } from "./browse.js";
import { billTable, costCell, costTile, lineChart } from "./charts.js";
import { activate, command, empty, h, link, table, tiles, toast } from "./dom.js";
import { openFact } from "./fact.js";
import { minute, number } from "./format.js";

const account = ({ tokens_read: read, tokens_carried: carried }, cost) => [
  read ? ["Tokens read", number(read), "from documents and searches"] : ["Tokens read", "None", "the evidence was stored already"],
  ["Tokens carried", number(carried), "as evidence for the answer"],
  costTile(cost),
];

export async function runs(given, settings) {
  const columns = [
    ["Question", (row) => link("run", { id: row.run }, row.question), "wide"],
    ["Tokens read", (row) => (row.tokens_read ? number(row.tokens_read) : "none new"), "number"],
    ["Carried", (row) => number(row.tokens_carried), "number"],
    ["Spent", (row) => costCell(row.cost), "number"],
    ["Ended (UTC)", (row) => minute(row.ended_at), "number"],
  ];
  const nothing = empty("No run has ended here. Try ", command(settings, 'research "What are the main findings?"'));
  const page = await api("runs", given);
  const { totals } = page;
  return [
    h("h1", "Research runs"),
    totals.runs > 0 && tiles([["Finished runs", number(totals.runs)], ...account(totals, totals.cost)]),
    paged("runs", given, page, (rows) => table(columns, rows), nothing),
  ];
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

// A run that read nothing new has nothing to compare its prompts with.
function stepSizes({ steps, tokens_read: read }) {
  const describe = (at) => `${at + 1}. ${steps[at].action} ${steps[at].subject}`;
  const columns = [
    ["Step", (step) => describe(steps.indexOf(step)), "wide"],
    read > 0 && ["Read so far", (step) => number(step.read), "number"],
    ["Carried by this step", (step) => number(step.carried), "number"],
  ];
  const listed = table(columns.filter(Boolean), steps);
  if (!read) return listed;
  return [
    lineChart({
      title: "Tokens at each step",
      xs: [...steps.keys()],
      series: [
        { name: "Read so far", colour: "var(--keywords)", values: steps.map((step) => step.read) },
        { name: "Carried by this step", colour: "var(--accent)", values: steps.map((step) => step.carried) },
      ],
      ends: ["step 1", `step ${steps.length}`],
      describe,
    }),
    h("details", h("summary", "The steps as a table"), listed),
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
  const download = ([format, name]) => h("button", { onclick: () => save(given.id, format).catch((error) => toast(error.message)) }, name);
  return [
    h("p.downloads", h("span.quiet", "Download"), Object.entries({ html: "HTML", md: "Markdown", json: "JSON" }).map(download)),
    h("div.sheet.card", built(report.article, report.excerpts)),
    h("h2", "Account"),
    tiles(account(report, report.bill.cost)),
    h("h2", "Steps", h("span.quiet", "tokens")),
    stepSizes(report),
    h("h2", "The bill"),
    billTable(report.bill),
  ];
}
