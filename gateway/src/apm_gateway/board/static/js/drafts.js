// The text being written in the editor. It is kept until it is saved or knowingly thrown away.

import { ask, tell, tellChange } from "./actions.js";
import { call } from "./api.js";
import { find } from "./plan.js";
import { state, update } from "./state.js";

const BLANK = { title: "", description: "", details: "", testStrategy: "", priority: "medium" };

/** A form field has only one kind of line end, and the title's has none. That alone must not count as an edit. */
const asTyped = (name, text) => text.replace(/\r\n?|\n/g, name === "title" ? " " : "\n");

function open(task, seen) {
  const first = Object.fromEntries(Object.entries(seen).map(([name, text]) => [name, asTyped(name, text)]));
  update({ draft: { task, seen, first, values: { ...first }, theirs: {}, error: "", saving: false } });
}

export const startNewTask = () => open(null, BLANK);

export async function startEditing(task) {
  try {
    open(task, (await call("task", { uid: task.uid })).fields);
  } catch (error) {
    tell(error.message, { failed: true });
  }
}

const editedNames = ({ values, first }) => Object.keys(values).filter((name) => values[name] !== first[name]);
const only = (names, fields) => Object.fromEntries(names.map((name) => [name, fields[name]]));

export const hasUnsavedText = () => Boolean(state.draft && editedNames(state.draft).length);

export async function discardDraft() {
  if (!hasUnsavedText() || (await ask("Discard your changes?", "What you typed is not saved.", "Discard"))) {
    update({ draft: null });
  }
}

export async function saveDraft() {
  const { draft } = state;
  if (draft.saving) return;
  Object.assign(draft, { saving: true, error: "" });
  update();
  try {
    await (draft.task ? saveEdits(draft) : create(draft));
    update({ draft: null });
  } catch (error) {
    draft.error = (error.code === "CONFLICT" && (await showTheirs(draft))) || error.message;
  }
  draft.saving = false;
  update();
}

async function create({ values }) {
  const made = await call("create", values);
  tellChange(`Added #${made.id}`, made);
}

async function saveEdits(draft) {
  const names = editedNames(draft);
  if (!names.length) return;
  const { uid, id } = find(draft.task) ?? draft.task;
  const made = await call("edit", { uid, fields: only(names, draft.values), seen: only(names, draft.seen) });
  tellChange(`Saved #${id}`, made);
}

/** Once the person has seen the other version, saving again replaces it. */
async function showTheirs(draft) {
  const now = await call("task", { uid: (find(draft.task) ?? draft.task).uid }).catch(() => null);
  if (!now) return "";
  const clashing = editedNames(draft).filter((name) => now.fields[name] !== draft.seen[name]);
  draft.theirs = only(clashing, now.fields);
  draft.seen = { ...draft.seen, ...draft.theirs };
  return clashing.length ? "Someone changed this task while you were editing. Nothing was saved." : "";
}
