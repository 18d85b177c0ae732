// A question, a budget and the weights, and what they let into the prompt.

import { api, oneAtATime } from "./api.js";
import { empty, h, problem, put } from "./dom.js";
import { factList } from "./fact.js";
import { count, folderName, number, sentence } from "./format.js";

const HINTS = {
  meaning: "Closeness of the embeddings",
  keywords: "The question's words, in and around the fact",
  neighbours: "Lent by its paragraph and the sentences beside it",
  source: "Lent by the rest of its source",
  names: "Names in the question and in the best hits",
  recency: "Newer sources first",
  importance: "The importance that it was stored with",
  fading: "Taken off an event as it ages",
  floor: "The bar below which matches count as weak",
};

const colour = (part) => ({ "--colour": `var(--${part}, var(--quiet))` });

// The range stretches to take any value that the address gives.
function slider(name, label, { min, max, step }, given, usual, shown) {
  const isUsable = given >= 0 && given < 1e9 && given.trim() && (step < 1 || Number.isInteger(Number(given)));
  const value = isUsable ? Number(given) : usual;
  const isOnAStep = value >= min && Math.abs(value / step - Math.round(value / step)) < 1e-9;
  const range = { min: Math.min(min, value), max: Math.max(max, value), step: isOnAStep ? step : step < 1 ? "any" : 1 };
  const output = h("span.value", { "aria-hidden": "true" }, shown(value));
  const oninput = (event) => put(output, shown(event.target.value));
  const input = h("input", { type: "range", name, ...range, value, oninput });
  return h("label.slider", { title: HINTS[name], style: colour(name) }, h("span", label), output, input);
}

function weightSliders(weights, given) {
  return Object.entries(weights).map(([name, usual]) => {
    const range = { min: 0, max: usual < 1 ? 1 : 3, step: 0.01 };
    return slider(name, name, range, given[name], usual, (value) => Number(value).toFixed(2));
  });
}

const gains = (hit) => Object.values(hit.parts).reduce((sum, value) => sum + Math.max(value, 0), 0);

function score(hit, best) {
  const parts = Object.entries(hit.parts).filter(([, value]) => Math.abs(value) >= 0.005);
  const width = (value) => `${(100 * Math.max(value, 0)) / best}%`;
  return [
    h(
      "span.score",
      h("strong", hit.score.toFixed(2)),
      h("span.quiet", { title: "The probability that this is evidence" }, `${Math.round(100 * hit.probability)}%`),
      h("span.bar", parts.map(([name, value]) => h("i", { style: { ...colour(name), width: width(value) } }))),
    ),
    h("span.parts", parts.map(([name, value]) => h("span.key", { style: colour(name) }, `${name} ${value.toFixed(2)}`))),
  ];
}

function results({ context, left_out: leftOut, budget, is_too_early: isTooEarly }) {
  const { hits, tokens, omitted, pending, partial, weak } = context;
  const advice = isTooEarly ? " Better ones hold today: choose a later date, or clear “As of”." : "";
  if (!hits.length && !omitted) return empty(`There are no facts to show.${advice}`);
  const best = Math.max(0.01, ...[...hits, ...leftOut].map(gains));
  const scored = (hit) => score(hit, best);
  const used = `${count(hits.length, "fact")} · ${number(tokens)} of ${number(budget)} tokens`;
  return [
    h(
      "section.included",
      h("h2", weak ? "Weak matches" : "In the prompt", h("span.quiet", { role: "status" }, used)),
      weak && h("p.caution", `These are weak matches, which may be beside the point.${advice}`),
      partial && h("p.caution", sentence(`searched in part by keyword alone: ${partial}`)),
      pending > 0 && h("p.quiet", `${count(pending, "source")} still being embedded or distilled.`),
      hits.length ? factList(hits, scored, weak) : empty("The budget is too small for any of it."),
    ),
    omitted > 0 &&
      h(
        "section.left-out",
        h("h2", "Left out", h("span.quiet", leftOut.length < omitted ? `the next ${leftOut.length} of ${number(omitted)}` : count(omitted, "fact"))),
        factList(leftOut, scored, weak),
      ),
  ];
}

// An agent sees only its own project's tool results.
function projectPicker(projects, chosen) {
  const isAmbiguous = (folder) => projects.some((other) => other !== folder && folderName(other) === folderName(folder));
  const option = (folder) => h("option", { value: folder, selected: folder === chosen }, isAmbiguous(folder) ? folder : folderName(folder));
  return projects.length > 0 && h("label.row", "Project", h("select", { name: "project" }, h("option", { value: "" }, "All"), projects.map(option)));
}

export async function ask(given, { weights, projects }) {
  let asked = given.query;
  const answer = h("div.answer", { tabindex: -1 });
  const prompt = h("section.prompt");
  const sliders = h("div", weightSliders(weights, given));
  const update = oneAtATime(async () => {
    const values = [...new FormData(form)].filter(([name, value]) => value && Number(value) !== weights[name]);
    const request = Object.fromEntries(values);
    // A new question is a step in the browser's history; a moved slider is not.
    const record = request.query === asked ? "replaceState" : "pushState";
    if (form.isConnected) history[record](null, "", `#ask?${new URLSearchParams(request)}`);
    asked = request.query;
    answer.ariaBusy = "true";
    let text;
    try {
      const reply = request.query?.trim() && (await api("recall", request));
      text = reply?.context?.text;
      put(answer, reply ? results(reply) : empty("Ask a question to see which facts would reach the prompt."));
    } catch (error) {
      put(answer, problem(error));
    }
    put(prompt, text ? [h("h2", "What a model would see"), h("pre", { tabindex: 0 }, text)] : null);
    answer.ariaBusy = null;
  });
  const reset = () => {
    put(sliders, weightSliders(weights, {}));
    update();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    update();
  };
  const question = { type: "search", name: "query", value: given.query, autocomplete: "off" };
  const form = h(
    "form.ask",
    { onsubmit, oninput: (event) => event.target.name !== "query" && update() },
    h(
      "div.question",
      h("input", { ...question, placeholder: "Ask your memory", "aria-label": "Question", "data-first": true }),
      h("button.primary", "Recall"),
      h("button.skip", { type: "button", onclick: () => answer.focus() }, "Skip to the results"),
    ),
    h(
      "aside.card",
      slider("budget", "Budget", { min: 20, max: 3000, step: 10 }, given.budget, 500, (value) => `${value} tokens`),
      projectPicker(projects, given.project),
      h("label.row", "As of", h("input", { type: "date", name: "as_of", value: given.as_of })),
      h("label.row", "Show outdated", h("input", { type: "checkbox", name: "include_closed", checked: !!given.include_closed })),
      h(
        "details",
        { open: matchMedia("(width >= 820px)").matches },
        h("summary", "Weights"),
        sliders,
        h("button.plain", { type: "button", onclick: reset }, "Reset"),
      ),
    ),
    prompt,
    answer,
  );
  const fields = Object.fromEntries(new FormData(form));
  const isChanged = ([name, value]) => name in fields && name !== "include_closed" && fields[name] !== value && Number(fields[name] || NaN) !== Number(value);
  const unusable = Object.entries(given).filter(isChanged);
  await update();
  return [unusable.map(([name, value]) => h("p.caution", `The address gives ${name} as “${value}”, which cannot be used, so it was left out.`)), form];
}
