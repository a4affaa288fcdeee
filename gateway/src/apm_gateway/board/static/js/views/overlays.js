// Dialogs, and the message that follows an action.

import { undo } from "../actions.js";
import { h } from "../h.js";
import { SHORTCUTS } from "../keys.js";
import { state, update } from "../state.js";
import { dialog } from "./dialog.js";
import { icon } from "./icons.js";
import { iconButton } from "./parts.js";

export function question() {
  if (!state.question) return null;
  const { title, text, verb, answer } = state.question;
  return dialog(
    "question",
    title,
    () => answer(false),
    h("p", null, text),
    h(
      "footer",
      null,
      h("button", { onclick: () => answer(false) }, "Cancel"),
      h("button.primary", { onclick: () => answer(true) }, verb),
    ),
  );
}

export function help() {
  if (!state.helpShown) return null;
  const close = () => update({ helpShown: false });
  const row = ([keys, meaning]) =>
    h(
      "div",
      null,
      h("dt", null, meaning),
      h(
        "dd",
        null,
        keys.map((key) => h("kbd", null, key)),
      ),
    );
  const footer = h("footer", null, h("button", { onclick: close }, "Close"));
  return dialog("help", "Keyboard shortcuts", close, h("dl", null, SHORTCUTS.map(row)), footer);
}

export function toast() {
  const { text, failed, changeId } = state.toast ?? {};
  return h(
    "div.toasts",
    { "aria-live": "polite" },
    text &&
      h(
        "div.toast",
        { class: failed && "failed" },
        icon(failed ? "warning" : "done"),
        h("span", null, text),
        changeId > 0 && h("button.quiet", { onclick: () => undo(changeId) }, icon("undo"), "Undo"),
        iconButton("close", "Dismiss", () => update({ toast: null })),
      ),
  );
}
