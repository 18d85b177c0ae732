// Where the reader was at each address, so that going back finds the same place and words.

const main = document.querySelector("main");
const places = new Map();
const stops = () => [...main.querySelectorAll("a, button, .marked")];
const fields = () => [...main.querySelectorAll("textarea, input:is([type=search], [type=text])")];

export function leave(hash) {
  places.set(hash, { scroll: scrollY, stop: stops().indexOf(document.activeElement), typed: fields().map((each) => each.value) });
}

export function arrive() {
  const { scroll, stop, typed = [] } = places.get(location.hash) ?? {};
  fields().forEach((field, at) => (field.value = typed[at] ?? field.value));
  (stops()[stop] ?? main.querySelector("[data-first], [data-sought]") ?? main).focus({ preventScroll: true });
  scrollTo(0, scroll ?? 0);
  if (scroll == null) main.querySelector("[data-sought]")?.scrollIntoView({ block: "center" });
}

history.scrollRestoration = "manual";
// A link within a view leads to the top of its target. Only a tab, or Back, leads to where one was.
addEventListener("click", ({ target }) => {
  const hash = target.closest?.(":is(main, dialog) a")?.hash;
  if (places.has(hash)) places.set(hash, { typed: places.get(hash).typed });
});
// What was typed is not kept over a reload, since the browser may write that to its disk.
addEventListener("pagehide", () => sessionStorage.setItem("scroll", scrollY));
if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") {
  places.set(location.hash, { scroll: Number(sessionStorage.getItem("scroll")) });
}
