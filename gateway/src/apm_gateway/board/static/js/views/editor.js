// The form for a new task, or for the text of one that exists.

import { h } from "../h.js";
import { discardDraft, saveDraft } from "../drafts.js";
import { editableFields, isList, isMultiline, optionsOf, toText } from "../fields.js";
import { state } from "../state.js";
import { dialog } from "./dialog.js";
import { choice } from "./parts.js";

export function editor() {
  const { draft } = state;
  if (!draft) return null;
  const onsubmit = (event) => {
    event.preventDefault();
    saveDraft();
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  const verb = !draft.task ? "Add task" : Object.keys(draft.theirs).length ? "Replace theirs with mine" : "Save";
  const form = h(
    "form",
    { onsubmit, onkeydown },
    editableFields().map((field) => field.kind !== "choice" && control(field)),
    draft.error && h("p.error", { role: "alert" }, draft.error),
    h(
      "footer",
      null,
      !draft.task && editableFields().map((field) => field.kind === "choice" && menu(field)),
      h("button", { type: "button", onclick: discardDraft }, "Cancel"),
      h("button.primary", { "aria-disabled": draft.saving }, verb),
    ),
  );
  return dialog("editor", draft.task ? `Edit #${draft.task.id}` : "New task", discardDraft, form);
}

/** A task that exists has its menus in the panel. */
function menu(field) {
  const { values, first } = state.draft;
  const options = [...(first[field.key] ? [] : [["", field.label]]), ...optionsOf(field)];
  return choice(field.label, options, values[field.key], (value) => (values[field.key] = value));
}

function control(field) {
  const { key, label, kind, hint } = field;
  const { values, theirs } = state.draft;
  const form = isList(field) ? "one a line" : hint && kind === "text" && "in Markdown";
  const props = {
    id: `field-${key}`,
    dir: "auto",
    autocomplete: "off",
    required: key === "title",
    placeholder: [hint, form].filter(Boolean).join(", "),
    value: values[key],
    oninput: (event) => (values[key] = event.target.value),
  };
  const theirText = () => h("p", null, toText(field, theirs[key]) || "(empty)");
  return h(
    "div.field",
    { key },
    h("label", { for: props.id }, label),
    isMultiline(field)
      ? h("textarea", { ...props, rows: 3 })
      : h("input", { ...props, type: kind === "number" ? "number" : "text" }),
    key in theirs && h("div.theirs", null, h("b", null, "Their version"), theirText()),
  );
}
