// The address after # names a view and its parameters.

import { api } from "./api.js";
import { ask } from "./ask.js";
import { source, sources, thread, threads, topic, topics } from "./browse.js";
import { h, problem, put } from "./dom.js";
import { run, runs } from "./runs.js";
import { store } from "./store.js";

const VIEWS = { ask, sources, source, threads, thread, topics, topic, runs, run, store };
const main = document.querySelector("main");
let latest;

async function show() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "ask";
  const turn = (latest = {});
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = [`#${name}`, `#${name}s`].includes(tab.hash) ? "page" : null;
  }
  document.getElementById("fact").close();
  main.ariaBusy = "true";
  let content;
  try {
    const settings = await api("settings");
    const place = `${settings.path.split(/[/\\]/).pop()} · ${settings.namespace}`;
    put(document.getElementById("place"), h("span", { title: settings.path }, place));
    content = await VIEWS[name](Object.fromEntries(new URLSearchParams(query)), settings);
  } catch (error) {
    content = problem(error);
  }
  if (turn !== latest) return;
  put(main, content);
  main.ariaBusy = null;
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
addEventListener("erased", show);
show();
