// The address after # names a view and its parameters. The namespace stands before it.

import { add, addFiles, forgetUploads } from "./add.js";
import { api } from "./api.js";
import { ask } from "./ask.js";
import { sources, thread, threads, topic, topics } from "./browse.js";
import { h, problem, put } from "./dom.js";
import { folderName } from "./format.js";
import { arrive, leave } from "./places.js";
import { run, runs } from "./runs.js";
import { source } from "./source.js";
import { store } from "./store.js";

const VIEWS = { ask, add, sources, source, threads, thread, topics, topic, runs, run, store };
const main = document.querySelector("main");
let latest;
let settings;

function place({ path, namespace, namespaces }) {
  const onchange = ({ target }) => {
    const view = document.querySelector("nav [aria-current]").dataset.view;
    location.href = `?${new URLSearchParams({ namespace: target.value })}#${view}`;
    target.value = namespace; // the user may stay, for the sake of waiting uploads
  };
  const options = namespaces.map((name) => h("option", { value: name, selected: name === namespace }, name));
  return [h("span", { title: path }, folderName(path)), h("select", { "aria-label": "Namespace", onchange }, options)];
}

// A tab leads back to the question, the filter or the page that its view was left at.
function left(hash) {
  leave(hash);
  const tab = [...document.querySelectorAll("nav a")].find((each) => hash.startsWith(`#${each.dataset.view}?`) || hash === `#${each.dataset.view}`);
  if (tab) tab.href = hash;
}

async function show(event) {
  const [asked, query] = location.hash.slice(1).split(/\?(.*)/);
  let name = Object.hasOwn(VIEWS, asked) ? asked : "ask";
  const turn = (latest = {});
  document.getElementById("fact").close();
  if (event && !main.ariaBusy) left(new URL(event.oldURL ?? location).hash);
  main.ariaBusy = "true";
  let content;
  try {
    settings = await api("settings");
    put(document.getElementById("place"), place(settings));
    if (settings.is_empty && ["ask", "sources"].includes(name) && !query) name = "add";
    content = await VIEWS[name](Object.fromEntries(new URLSearchParams(query)), settings);
  } catch (error) {
    // What was shown has just been erased, so its list is shown.
    if (event?.type === "erased" && error.status === 404) return location.replace(`#${name}s`);
    content = problem(error);
  }
  if (turn !== latest) return;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = [name, `${name}s`].includes(tab.dataset.view) ? "page" : null;
    if (tab.dataset.view === name) tab.href = `#${name}`;
  }
  put(main, content);
  main.ariaBusy = null;
  arrive();
}

// Files can be dropped on any view.
const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  addFiles([...event.dataTransfer.files], settings);
  location.hash = "#add";
});
addEventListener("hashchange", show);
addEventListener("erased", forgetUploads);
addEventListener("erased", show);
// A link to the address that is already open, as from an empty store's first view, shows it afresh.
addEventListener("click", ({ target }) => target.closest?.("a")?.href === location.href && show(new Event("again")));
show();
