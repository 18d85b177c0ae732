// Adding files and pasted text, with the progress and the outcome of each.

import { api } from "./api.js";
import { badge, h, link, problem, put, toast } from "./dom.js";
import { count, number } from "./format.js";

const POLL_MILLISECONDS = 400;
// These outlive the view, so that the work goes on while another one is shown.
const outcomes = h("ol.uploads", { "aria-live": "polite" });
const progress = h("div.progress", { role: "status" });
let queue = Promise.resolve();
let waiting = 0;
// The row and the name of each upload that waits for its turn or for an answer.
const unfinished = new Map();

addEventListener("beforeunload", (event) => {
  sessionStorage.setItem("unfinished", JSON.stringify([...unfinished.values()]));
  if (unfinished.size) event.preventDefault();
});
// The user may have left all the same, and a browser does not always ask.
const dropped = JSON.parse(sessionStorage.getItem("unfinished") ?? "[]");
sessionStorage.removeItem("unfinished");
put(outcomes, dropped.map((name) => h("li", h("bdi", name), problem({ message: "The page was left before this was done. Add it again." }))));
if (dropped.length) toast(`${count(dropped.length, "upload")} did not finish; see Add.`);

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

// Resolves to the parameters to send it again with, or to null.
function askAboutName(state, { taken, free }) {
  if (!state.isConnected) toast(`A different ${taken} is stored; see Add.`);
  return new Promise((resolve) => {
    const choice = (label, answer) => h("button", { onclick: () => resolve(answer) }, label);
    put(
      state,
      h("p", { role: "alert" }, `A different ${taken} is stored. Replacing it closes the facts that this one lacks.`),
      h("div.actions", free && choice(`Keep both, this as ${free}`, { name: free }), choice("Replace it", { replace: true }), choice("Skip this one", null)),
    );
  });
}

// Resolves to the server's reply, once the uploads before it are done.
function send(state, parameters, body) {
  put(state, h("span.meta", "Waiting"));
  waiting += 1;
  const reply = queue.then(async () => {
    put(state, h("span.meta", "Reading"));
    put(progress, h("label", `Reading: ${count(waiting, "file")} to go`, h("progress")));
    return api("sources", parameters, "POST", await body());
  });
  queue = Promise.allSettled([reply]).then(() => --waiting || embed(parameters.namespace));
  return reply;
}

// Resolves to whether it was stored.
async function upload(namespace, name, shown, body) {
  const state = h("div");
  const row = h("li", h("bdi", shown), state);
  outcomes.prepend(row);
  unfinished.set(row, shown);
  try {
    let reply = await send(state, { namespace, name }, body);
    while (reply?.taken) {
      const answer = await askAboutName(state, reply);
      name = answer?.name ?? name;
      reply = answer && (await send(state, { namespace, name, ...answer }, body));
    }
    put(row, h("bdi", name || shown), reply ? summary(reply) : h("span.meta", "Skipped"));
    return Boolean(reply);
  } catch (error) {
    put(state, problem(error));
    if (!state.isConnected) toast(`${shown} was not stored; see Add.`);
    return false;
  } finally {
    unfinished.delete(row);
  }
}

export function addFiles(files, { namespace }) {
  const unreadable = (cause) => Promise.reject(new Error("It cannot be read. If it is a folder, drop the files in it.", { cause }));
  for (const file of files) upload(namespace, file.name, file.name, () => file.arrayBuffer().catch(unreadable));
}

export function forgetUploads() {
  put(outcomes, [...unfinished.keys()].reverse());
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
    const isStored = await upload(settings.namespace, name.value, name.value || "Pasted text", () => pasted);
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
