// The form for a new task, or for the text of one that exists.

import { h } from "../dom.js";
import { discardDraft, saveDraft } from "../drafts.js";
import { PRIORITIES } from "../plan.js";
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
  const setPriority = (priority) => (draft.values.priority = priority);
  const verb = !draft.task ? "Add task" : Object.keys(draft.theirs).length ? "Replace theirs with mine" : "Save";
  const form = h(
    "form",
    { onsubmit, onkeydown },
    field("title", "Title", "input", { required: true }),
    field("description", "Description", "textarea", { rows: 3 }),
    field("details", "Details", "textarea", { rows: 7, placeholder: "How to implement it, in Markdown" }),
    field("testStrategy", "Test strategy", "textarea", { rows: 3 }),
    draft.error && h("p.error", { role: "alert" }, draft.error),
    h(
      "footer",
      null,
      !draft.task && choice("Priority", Object.entries(PRIORITIES), draft.values.priority, setPriority),
      h("button", { type: "button", onclick: discardDraft }, "Cancel"),
      h("button.primary", { "aria-disabled": draft.saving }, verb),
    ),
  );
  return dialog("editor", draft.task ? `Edit #${draft.task.id}` : "New task", discardDraft, form);
}

function field(name, label, element, props) {
  const { values, theirs } = state.draft;
  const oninput = (event) => (values[name] = event.target.value);
  return h(
    "div.field",
    { key: name },
    h("label", { for: name }, label),
    h(element, { id: name, dir: "auto", autocomplete: "off", value: values[name], oninput, ...props }),
    name in theirs && h("div.theirs", null, h("b", null, "Their version"), h("p", null, theirs[name] || "(empty)")),
  );
}
