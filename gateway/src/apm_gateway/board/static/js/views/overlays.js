// Dialogs, and the message that follows an action.

import { h } from "../h.js";
import { SHORTCUTS } from "../keys.js";
import { state, update } from "../state.js";
import { undo } from "../undoing.js";
import { dialog } from "./dialog.js";
import { icon } from "./icons.js";
import { iconButton } from "./parts.js";

export function question() {
  if (!state.question) return null;
  const { title, text, verb, box, answer } = state.question;
  const onsubmit = (event) => {
    event.preventDefault();
    const given = !box || event.target.elements.text.value.trim();
    if (given) answer(given);
  };
  const form = h(
    "form",
    { onsubmit },
    h("p", null, text),
    box && h("textarea", { name: "text", "aria-label": box, placeholder: box, required: true, rows: 4, dir: "auto" }),
    h(
      "footer",
      null,
      h("button", { type: "button", onclick: () => answer(false) }, "Cancel"),
      h("button.primary", null, verb),
    ),
  );
  return dialog("question", title, () => answer(false), form);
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
  const { text, failed, changeId, isUndo } = state.toast ?? {};
  const onclick = () => undo(changeId, { isRedo: isUndo });
  return h(
    "div.toasts",
    { "aria-live": "polite" },
    text &&
      h(
        "div.toast",
        { class: failed && "failed" },
        icon(failed ? "warning" : "done"),
        h("span", null, text),
        changeId > 0 && h("button.quiet", { onclick }, icon(isUndo ? "redo" : "undo"), isUndo ? "Redo" : "Undo"),
        iconButton("close", "Dismiss", () => update({ toast: null })),
      ),
  );
}
