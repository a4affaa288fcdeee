// What a person can do to the plan. Each write says what it saw, so it never overwrites what an agent did meanwhile.

import { call } from "./api.js";
import { plan, PRIORITIES, STATUSES, withUid } from "./plan.js";
import { drawNow, state, update } from "./state.js";

const TOAST_MS = 7000;
const FEED_MS = 2000;
const WORTH_RETRYING = ["UNREACHABLE", "UNAVAILABLE", "BUSY", "DEADLINE_EXCEEDED", "WRITE_FAILED"];
const ownChanges = [];
let turn = Promise.resolve();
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
  const news = warnings.filter(({ message }) => !plan.warnings.some((shown) => shown.message === message));
  tell([text, ...news.map(({ message }) => message)].join(". "), { changeId });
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

/** Keys come faster than the feed, so each waits until the page shows the one before, and acts on the task as it is then. */
export function inTurn(task, action) {
  turn = turn.then(async () => {
    const before = withUid(task.uid);
    if (!before || !(await action(before))) return;
    const until = Date.now() + FEED_MS;
    while (withUid(task.uid) === before && Date.now() < until) await new Promise((resolve) => setTimeout(resolve, 20));
  });
}

function mayEndClaim({ claim }, title, verb) {
  const text = `${claim.agent} holds this task and may still be working on it. It loses the claim, and can't complete the task.`;
  return ask(title, text, verb);
}

export const setStatus = reporting(async (task, status) => {
  if (status === task.status) return false;
  if (task.claim && !(await mayEndClaim(task, `Move #${task.id} to ${STATUSES[status]}?`, "Move it"))) return false;
  const made = task.claim
    ? await call("release", { id: task.uid, force: true, holder: task.claim.agent, status })
    : await call("status", { id: task.uid, status, seen: { status: task.status } });
  tellChange(`Moved #${task.id} to ${STATUSES[status]}`, made);
  return true;
});

export const setPriority = reporting(async (task, priority) => {
  const made = await call("edit", { id: task.uid, priority, seen: { priority: task.priority ?? "" } });
  tellChange(`Set the priority of #${task.id} to ${PRIORITIES[priority]}`, made);
  return true;
});

export const setChoice = reporting(async (task, { key, label }, value, seen) => {
  const made = await call("edit", { id: task.uid, [key]: value, seen: { [key]: seen } });
  tellChange(`Set the ${label.toLowerCase()} of #${task.id} to ${value || "none"}`, made);
});

export const release = reporting(async (task) => {
  if (!(await mayEndClaim(task, `Release #${task.id}?`, "Release it"))) return;
  const made = await call("release", { id: task.uid, force: true, holder: task.claim.agent });
  const now = { deferred: "parked until you answer", review: "still in review" }[made.task.status] ?? "pending again";
  tellChange(`Released #${task.id}. It is ${now}`, made);
});

export const undo = reporting(async (changeId) => {
  const forget = () => ownChanges.includes(changeId) && ownChanges.splice(ownChanges.indexOf(changeId), 1);
  const { undone } = await call("undo", { changeId }).catch((error) => {
    if (!WORTH_RETRYING.includes(error.code)) forget();
    throw error;
  });
  forget();
  tell(`Undid “${undone.summary}”`);
});

/** Carry out the remedy of a warning. */
export const press = reporting(({ action, arguments: given }) => call(action, given));

/** Never the plan's latest change as such, which is most often an agent's. */
export function undoOwnChange() {
  turn = turn.then(() =>
    ownChanges.length ? undo(ownChanges.at(-1)) : tell("This tab has no change left to undo. Activity can undo any"),
  );
}
