// An erasure: its preview from the dry run, and then its receipt.

import { api } from "./api.js";
import { h, problem, put, toast } from "./dom.js";
import { count } from "./format.js";

const dialog = document.getElementById("confirm");
const close = () => dialog.close();
const safeChoice = (label, onclick) => h("button", { autofocus: true, onclick }, label);

function show(title, ...content) {
  put(dialog, h("h2", { id: "confirm-title" }, title), content);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus]").focus();
}

function effects(plan) {
  const run = (number) => (plan.questions[number] ? `run ${number}, “${plan.questions[number]}”` : `run ${number}`);
  const lines = [
    [plan.erased, `${count(plan.erased, "fact")} will go`],
    [plan.sources.length, `These sources will go: ${plan.sources.join(", ")}`],
    [plan.edited_sources.length, `Words will be blanked in: ${plan.edited_sources.join(", ")}`],
    [plan.threads.length, `These threads will go: ${plan.threads.join(", ")}`],
    [plan.edited_messages.length, `${count(plan.edited_messages.length, "message")} will be blanked in part`],
    [plan.runs.length, `These research runs will go, with their reports: ${plan.runs.map(run).join("; ")}`],
    [plan.edited_runs.length, `Quotes will be blanked in: ${plan.edited_runs.map(run).join("; ")}`],
    [plan.topics.length, `${count(plan.topics.length, "topic")} will change`],
  ];
  return [
    h("ul", lines.map(([size, line]) => size > 0 && h("li", line))),
    plan.facts.length > 0 && h("blockquote", plan.facts.join("\n"), plan.erased > plan.facts.length && "\n…"),
    plan.also_in.length > 0 && [
      h("p", "These hold the same words, and will be left as they are. You can erase them next:"),
      h("ul.also", plan.also_in.map((name) => h("li", h("bdi", name)))),
    ],
  ];
}

// `listed` is what the receipt before this one named, if this erasure was picked from it.
function receipt(outcome, listed) {
  const title = `Erased ${count(outcome.erased, "fact")}.`;
  const gone = [...outcome.sources, ...outcome.threads.map((id) => `thread:${id}`), ...outcome.runs.map((number) => `run:${number}`)];
  const others = [...new Set([...listed.filter((name) => !gone.includes(name)), ...outcome.also_in])];
  if (outcome.scrubbed && !others.length) {
    close();
    return toast(title);
  }
  const row = (name) => {
    const onclick = () => confirmErasure(name, { source: name }, others.filter((other) => other !== name), () => receipt(outcome, listed));
    return h("li", h("bdi", name), h("button", { "aria-label": `Erase ${name}…`, onclick }, "Erase…"));
  };
  show(
    title,
    !outcome.scrubbed && h("p.caution", "Traces may remain in the store's files. Clearing them is tried again each time it is opened."),
    others.length > 0 && [h("p", "These were left as they are, and still hold the same words:"), h("ul.also", others.map(row))],
    h("div.actions", safeChoice("Done", close)),
  );
}

// `target` is { fact } or { source }.
export async function confirmErasure(name, target, listed = [], back = close) {
  const title = `Erase ${name} for good?`;
  const trouble = h("div");
  const erase = async ({ target: button }) => {
    button.disabled = true;
    try {
      receipt(await api("erasure", target, "DELETE"), listed);
      dispatchEvent(new Event("erased"));
    } catch (error) {
      put(trouble, problem(error));
      button.disabled = false;
      button.focus();
    }
  };
  const actions = h("div.actions", safeChoice("Keep it", back), h("button.danger", { onclick: erase }, "Erase"));
  await api("erasure", target).then(
    (plan) => show(title, effects(plan), h("p", "This cannot be undone."), trouble, actions),
    (error) => show(title, problem(error), h("div.actions", safeChoice("Back", back))),
  );
}
