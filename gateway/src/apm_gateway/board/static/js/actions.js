// What a person can do to the plan. Each write says what it saw, so it never overwrites what an agent did meanwhile.

import { call } from "./api.js";
import { plan, PRIORITIES, STATUSES, withUid } from "./plan.js";
import { drawNow, state, update } from "./state.js";

const TOAST_MS = 7000;
const ownChanges = [];
let opener = null;

export function select(task) {
  if (!document.activeElement.closest(".panel")) opener = document.activeElement;
  update({ selected: { uid: task.uid, id: task.id } });
  drawNow();
  document.querySelector(".panel")?.focus({ preventScroll: true });
}

export function closePanel() {
  const { uid } = state.selected;
  update({ selected: null });
  drawNow();
  (opener?.isConnected ? opener : document.querySelector(`[data-uid="${CSS.escape(uid)}"]`))?.focus();
}

export function tell(text, more) {
  const toast = { text, ...more };
  update({ toast });
  if (!toast.failed) setTimeout(() => state.toast === toast && update({ toast: null }), TOAST_MS);
}

export function tellChange(text, { changeId, warnings }) {
  if (changeId) ownChanges.push(changeId);
  tell([text, ...warnings.filter((warning) => !plan.warnings.includes(warning))].join(". "), { changeId });
}

export function ask(title, text, verb) {
  return new Promise((resolve) => {
    const answer = (yes) => {
      update({ question: null });
      resolve(yes);
    };
    update({ question: { title, text, verb, answer } });
  });
}

/** Give an action that shows its failure, and resolves to whether it was done. */
function reporting(action) {
  return (...inputs) =>
    action(...inputs).catch((error) => {
      tell(error.message, { failed: true });
      return false;
    });
}

/** A person may take long to answer, and the answer was about that holder. */
async function mayEndClaim(task, title, verb) {
  const { agent } = task.claim;
  const text = `${agent} holds this task and may still be working on it. It loses the claim, and can't complete the task.`;
  if (!(await ask(title, text, verb))) return false;
  if (withUid(task.uid)?.claim?.agent === agent) return true;
  throw new Error(`${agent} no longer holds #${task.id}, so nothing was changed.`);
}

export const setStatus = reporting(async (task, status) => {
  if (status === task.status) return false;
  const force = Boolean(task.claim);
  if (force && !(await mayEndClaim(task, `Move #${task.id} to ${STATUSES[status]}?`, "Move it"))) return false;
  const made = await call("edit", { uid: task.uid, fields: { status }, seen: { status: task.status }, force });
  tellChange(`Moved #${task.id} to ${STATUSES[status]}`, made);
  return true;
});

export const setPriority = reporting(async (task, priority) => {
  const made = await call("edit", { uid: task.uid, fields: { priority }, seen: { priority: task.priority ?? "" } });
  tellChange(`Set the priority of #${task.id} to ${PRIORITIES[priority]}`, made);
});

export const release = reporting(async (task) => {
  if (!(await mayEndClaim(task, `Release #${task.id}?`, "Release it"))) return;
  await call("release", { uid: task.uid });
  tell(`Released #${task.id}. It is pending again`);
});

export const undo = reporting(async (changeId) => {
  if (ownChanges.includes(changeId)) ownChanges.splice(ownChanges.indexOf(changeId), 1);
  const { undone } = await call("undo", { changeId });
  tell(`Undid “${undone.summary}”`);
});

/** Never the plan's latest change as such, which is most often an agent's. */
export function undoOwnChange() {
  if (ownChanges.length) undo(ownChanges.at(-1));
  else tell("You have changed nothing in this tab. Activity can undo any change");
}
