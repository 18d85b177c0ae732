// Asking before an erasure.

import { h, problem, put, toast } from "./dom.js";
import { count } from "./format.js";

const confirmation = document.getElementById("confirm");

export function confirmErasure(title, explanation, request) {
  const trouble = h("div");
  const erase = async ({ target }) => {
    target.disabled = true;
    try {
      const { erased } = await request();
      confirmation.close();
      toast(`Erased ${count(erased, "fact")}.`);
      dispatchEvent(new Event("erased"));
    } catch (error) {
      put(trouble, problem(error));
      target.disabled = false;
      target.focus();
    }
  };
  put(
    confirmation,
    h("h2", { id: "confirm-title" }, title),
    explanation,
    h("p", "This cannot be undone."),
    trouble,
    h(
      "div.actions",
      h("button", { autofocus: true, onclick: () => confirmation.close() }, "Keep it"),
      h("button.danger", { onclick: erase }, "Erase"),
    ),
  ).showModal();
}
