// Research runs, and the report of one.

import { api } from "./api.js";
import { paged } from "./browse.js";
import { billTable, lineChart } from "./charts.js";
import { badge, empty, h, link, table, tiles } from "./dom.js";
import { openFact } from "./fact.js";
import { dollars, minute, number, sourceName } from "./format.js";

export async function runs(given) {
  const columns = [
    ["Question", (row) => link("run", { id: row.run }, row.question), "wide"],
    ["Tokens read", (row) => number(row.tokens_read), "number"],
    ["Carried", (row) => number(row.tokens_carried), "number"],
    ["Cost", (row) => dollars(row.bill.cost), "number"],
    ["Ended (UTC)", (row) => minute(row.ended_at), "number"],
  ];
  const nothing = empty("No run has ended here. Give ", h("code", "semmem research"), " this store with ", h("code", "--store"));
  return [h("h1", "Research runs"), paged("runs", given, await api("runs", given), (rows) => table(columns, rows), nothing)];
}

function evidenceCard(cited) {
  const said = (text, at) =>
    h(
      "li",
      h(
        "button.fact",
        { disabled: !cited.facts[at], onclick: () => openFact(cited.facts[at]) },
        h("span.words", { dir: "auto" }, at >= cited.quotes.length && badge("note"), text),
      ),
    );
  return h(
    "section.cited.card",
    { tabindex: -1 },
    h("h3", badge(cited.label, "label"), link("source", { id: cited.label }, sourceName(cited))),
    h("ol.facts", [...cited.quotes, ...cited.notes].map(said)),
  );
}

function withCitations(answer, cards) {
  const cite = (label) =>
    cards.has(label)
      ? h("button.badge.label", { onclick: () => cards.get(label).focus() }, label)
      : badge(`${label}?`, "warning");
  return answer.split(/(\[S\d+(?:\s*[,;]\s*S\d+)*\])/).map((piece, at) => (at % 2 ? piece.match(/S\d+/g).map(cite) : piece));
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

export async function run(given) {
  const report = await api("run", given);
  const cards = new Map(report.citations.map((cited) => [cited.label, evidenceCard(cited)]));
  const flags = report.flags.map((flag) => `Check: ${flag.problem} ${flag.detail} ${flag.sentence && `in “${flag.sentence}”`}`);
  const ratio = report.tokens_read / report.tokens_carried;
  return [
    h("h1", report.question),
    tiles([
      ["Tokens read", number(report.tokens_read)],
      ["Tokens carried", number(report.tokens_carried)],
      ["Read for each carried", Number.isFinite(ratio) ? number(Math.round(ratio)) : "–"],
      ["Cost", dollars(report.bill.cost)],
    ]),
    report.answer && h("p.report.card", { dir: "auto" }, withCitations(report.answer, cards)),
    [...flags, ...report.warnings, ...report.skipped].map((text) => h("p.caution", text)),
    h("h2", "Prompt size at each step", h("span.quiet", "tokens")),
    promptSizes(report.steps),
    h("h2", "The bill"),
    billTable(report.bill),
    cards.size > 0 && [h("h2", "Evidence"), [...cards.values()]],
  ];
}
