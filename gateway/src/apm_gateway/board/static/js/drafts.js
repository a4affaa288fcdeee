// The text being written in the editor. It is kept until it is saved or knowingly thrown away.

import { account, readOnlyNotice } from "./account.js";
import { ask, tell, tellChange } from "./actions.js";
import { call, write } from "./api.js";
import { editableFields, fromText, toText } from "./fields.js";
import { find, plan } from "./plan.js";
import { state, update } from "./state.js";

function open(task, seen) {
  if (!account.mayWrite) return tell(readOnlyNotice(), { failed: true });
  const first = Object.fromEntries(editableFields().map((field) => [field.key, toText(field, seen[field.key])]));
  update({ draft: { task, seen, first, values: { ...first }, theirs: {}, error: "", saving: false } });
}

export const startNewTask = () => plan.fields.length && open(null, { priority: "medium" });

export async function startEditing(task) {
  try {
    open(task, (await call("task", { id: task.uid })).fields);
  } catch (error) {
    tell(error.message, { failed: true });
  }
}

const editedNames = ({ values, first }) => Object.keys(values).filter((name) => values[name] !== first[name]);
const only = (names, fields) => Object.fromEntries(names.map((name) => [name, fields[name]]));

function valuesOf(names, { values }) {
  const fields = plan.fields.filter(({ key }) => names.includes(key));
  return Object.fromEntries(fields.map((field) => [field.key, fromText(field, values[field.key])]));
}

const isEdited = () => Boolean(state.draft && editedNames(state.draft).length);
export const hasUnsavedText = () => isEdited() || Object.values(state.texts).some(Boolean);

export async function discardDraft() {
  if (!isEdited() || (await ask("Discard your changes?", "What you typed is not saved.", "Discard"))) {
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

async function create(draft) {
  const filled = Object.keys(draft.values).filter((name) => draft.values[name]);
  const made = await write("add", valuesOf(filled, draft));
  tellChange(`Added #${made.task.id}`, made);
  update({ revealed: made.task.id });
}

async function saveEdits(draft) {
  const names = editedNames(draft);
  if (!names.length) return;
  const { uid, id } = find(draft.task) ?? draft.task;
  const made = await write("edit", { id: uid, ...valuesOf(names, draft), seen: only(names, draft.seen) });
  tellChange(`Saved #${id}`, made);
}

/** Once the person has seen the other version, saving again replaces it. */
async function showTheirs(draft) {
  const now = await call("task", { id: (find(draft.task) ?? draft.task).uid }).catch(() => null);
  if (!now) return "";
  const differs = (name) => JSON.stringify(now.fields[name]) !== JSON.stringify(draft.seen[name]);
  const clashing = editedNames(draft).filter(differs);
  draft.theirs = only(clashing, now.fields);
  draft.seen = { ...draft.seen, ...draft.theirs };
  return clashing.length ? "Someone changed this task while you were editing. Nothing was saved." : "";
}
