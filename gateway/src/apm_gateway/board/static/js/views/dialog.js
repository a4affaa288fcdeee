// A modal dialog, open for as long as it is drawn.

import { h } from "../h.js";

export function dialog(kind, title, cancel, ...body) {
  // Left to itself, the browser closes a dialog on a second Escape, whatever it holds.
  const onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    cancel();
  };
  const props = { class: kind, "aria-label": title, ref: show, onkeydown, onclose: reopen };
  return h("dialog", props, h("h2", null, title), body);
}

function reopen({ target }) {
  if (target.isConnected) target.showModal();
}

function show(element) {
  const opener = document.activeElement;
  element.showModal();
  return () => queueMicrotask(() => opener.focus()); // once the dialog has gone
}
