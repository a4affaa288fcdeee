// A box to write in, with the button that sends it. What is typed stays until it is sent, wherever the person goes.

import { account } from "../account.js";
import { h } from "../h.js";
import { state, update } from "../state.js";

const sending = new Set();

/** `send` gets the text, and resolves to whether it was saved. */
export function composer(name, label, verb, send, { isOneLine = false, others = null } = {}) {
  if (!account.mayWrite) return null;
  const text = state.texts[name] ?? "";
  const type = (value) => update({ texts: { ...state.texts, [name]: value } });
  const onsubmit = async (event) => {
    event.preventDefault();
    const typed = state.texts[name]?.trim();
    if (!typed || sending.has(name)) return;
    sending.add(name);
    if (await send(typed).finally(() => sending.delete(name))) type("");
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
    if (event.key === "Escape") event.target.closest(".panel")?.focus();
  };
  const box = { "aria-label": label, placeholder: label, dir: "auto", value: text, onkeydown };
  return h(
    "form.composer",
    { key: name, onsubmit },
    h(isOneLine ? "input" : "textarea", { ...box, oninput: (event) => type(event.target.value) }),
    h("button", { class: text.trim() && "primary", "aria-disabled": !text.trim() }, verb),
    others,
  );
}
