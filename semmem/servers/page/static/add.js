// Adding files and pasted text, with the progress and the outcome of each.

import { api } from "./api.js";
import { badge, h, link, problem, put } from "./dom.js";
import { count, number } from "./format.js";

const POLL_MILLISECONDS = 400;
// These outlive the view, so that the work goes on while another one is shown.
const outcomes = h("ol.uploads", { "aria-live": "polite" });
const progress = h("div.progress", { role: "status" });
let queue = Promise.resolve();
let waiting = 0;

function summary({ labels, stored, merged, closed, secrets, warnings }) {
  const counts = [
    count(stored, "new fact"),
    merged > 0 && `${number(merged)} already known`,
    closed > 0 && `${number(closed)} of its earlier version closed`,
    secrets > 0 && `${count(secrets, "secret")} redacted`,
  ];
  const sources = labels.slice(0, 3).map((id) => link("source", { id }, badge(id, "label")));
  return h("span.meta", sources, [...counts, ...warnings].filter(Boolean).join(" · "));
}

async function embed(namespace) {
  let total = 0;
  let isDone = false;
  const timer = setInterval(async () => {
    const left = await api("embedding", { namespace }).catch(() => total); // the POST reports failures
    total = Math.max(total, left);
    if (!isDone) put(progress, h("label", `Embedding: ${count(left, "fact")} to go`, h("progress", { max: total || 1, value: total - left })));
  }, POLL_MILLISECONDS);
  const ready = () => h("p.quiet", "Ready. ", link("ask", {}, "Ask a question"));
  const outcome = await api("embedding", { namespace }, "POST").then(ready, problem);
  isDone = true;
  clearInterval(timer);
  put(progress, outcome);
}

// Resolves to whether it was stored.
function enqueue(namespace, name, shown, body) {
  const state = h("span.meta", "Waiting");
  outcomes.prepend(h("li", h("bdi", shown), state));
  waiting += 1;
  const stored = queue.then(async () => {
    put(state, "Reading");
    put(progress, h("label", `Reading: ${count(waiting, "file")} to go`, h("progress")));
    const outcome = await api("sources", { namespace, name }, "POST", await body()).then(summary, problem);
    state.replaceWith(outcome);
    return outcome.role !== "alert";
  });
  const unreadable = () => state.replaceWith(problem({ message: "It cannot be read. If it is a folder, drop the files in it." }));
  queue = stored.catch(unreadable).then(() => --waiting || embed(namespace));
  return stored.catch(() => false);
}

export function addFiles(files, { namespace }) {
  for (const file of files) enqueue(namespace, file.name, file.name, () => file.arrayBuffer());
}

export function forgetUploads() {
  put(outcomes);
  put(progress);
}

export function add(_, settings) {
  const onchange = ({ target }) => {
    addFiles([...target.files], settings);
    target.value = "";
  };
  const text = h("textarea", { rows: 6, required: true, "aria-label": "Text", placeholder: "Or paste text: prose, code, JSON, a log…" });
  const name = h("input", { type: "text", "aria-label": "Name to cite", placeholder: "Name to cite (optional)" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const pasted = text.value;
    const isStored = await enqueue(settings.namespace, name.value, name.value || "Pasted text", () => pasted);
    if (isStored && text.value === pasted) event.target.reset();
  };
  return h(
    "div.adding",
    h("h1", settings.is_empty ? "Start with something to read" : "Add sources"),
    h(
      "label.drop",
      h("strong", "Drop files here, or choose them"),
      h("span.quiet", "PDF, Word, Excel, Markdown, HTML, CSV, JSON, code and logs. They stay in your store."),
      h("input", { type: "file", multiple: true, onchange, "data-first": true }),
    ),
    h("form.paste", { onsubmit }, text, name, h("button.primary", "Add text")),
    progress,
    outcomes,
  );
}
