// What a person can do to the plan. Each write says what it saw, so it never overwrites what an agent did meanwhile.

import { write } from "./api.js";
import { listed, shortened } from "./format.js";
import { plan, PRIORITIES, STATUSES, waitingFor, withUid } from "./plan.js";
import { drawNow, state, update } from "./state.js";

const TOAST_MS = 7000;
const FEED_MS = 2000;
export const ownChanges = []; // those of this tab that it has not undone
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

/** Resolves to whether the person agrees or, if `box` names something to write, to what they wrote. */
export function ask(title, text, verb, box) {
  return new Promise((resolve) => {
    const answer = (yes) => {
      update({ question: null });
      resolve(yes);
    };
    update({ question: { title, text, verb, box, answer } });
  });
}

/** Give an action that shows its failure, and resolves to whether it was done. */
export function reporting(action) {
  return (...inputs) =>
    action(...inputs).catch((error) => {
      tell(error.message, { failed: true });
      return false;
    });
}

export const afterTheOthers = (action) => (turn = turn.then(action));

/** Keys come faster than the feed, so each waits for the one before to show, and acts on the task as it is then. */
export function inTurn(task, action) {
  afterTheOthers(async () => {
    const before = withUid(task.uid);
    if (!before || !(await action(before))) return;
    const until = Date.now() + FEED_MS;
    while (withUid(task.uid) === before && Date.now() < until) await new Promise((resolve) => setTimeout(resolve, 20));
  });
}

function mayEndClaim({ claim }, title, verb) {
  const effect = "It loses the claim, and can't complete the task.";
  return ask(title, `${claim.agent} holds this task and may still be working on it. ${effect}`, verb);
}

function mayStrand(task, status) {
  const ids = waitingFor(task).map(({ id }) => `#${id}`);
  if (!ids.length || !["cancelled", "deferred"].includes(status)) return true;
  const text = `${listed(ids)} can't start while this is ${status}, unless you drop the dependency.`;
  return ask(`Move #${task.id} to ${STATUSES[status]}?`, text, "Move it");
}

export const setStatus = reporting(async (task, status) => {
  if (status === task.status) return false;
  // In progress with no agent, it would be offered to nobody.
  if (task.status === "review" && ["pending", "in-progress"].includes(status)) return sendBack(task);
  if (!(await mayStrand(task, status))) return false;
  if (task.claim && !(await mayEndClaim(task, `Move #${task.id} to ${STATUSES[status]}?`, "Move it"))) return false;
  const made = task.claim
    ? await write("release", { id: task.uid, force: true, holder: task.claim.agent, status })
    : await write("status", { id: task.uid, status, seen: { status: task.status } });
  tellChange(`Moved #${task.id} to ${STATUSES[status]}`, made);
  return true;
});

export const setPriority = reporting(async (task, priority) => {
  const made = await write("edit", { id: task.uid, priority, seen: { priority: task.priority ?? "" } });
  tellChange(`Set the priority of #${task.id} to ${PRIORITIES[priority]}`, made);
  return true;
});

export const setChoice = reporting(async (task, { key, label }, value, seen) => {
  const made = await write("edit", { id: task.uid, [key]: value, seen: { [key]: seen } });
  tellChange(`Set the ${label.toLowerCase()} of #${task.id} to ${value || "none"}`, made);
});

export const release = reporting(async (task) => {
  if (!(await mayEndClaim(task, `Release #${task.id}?`, "Release it"))) return;
  const made = await write("release", { id: task.uid, force: true, holder: task.claim.agent });
  const now = { deferred: "parked until you answer", review: "still in review" }[made.task.status] ?? "pending again";
  tellChange(`Released #${task.id}. It is ${now}`, made);
});

export const sendBack = reporting(async (task) => {
  const text = await ask(`Send #${task.id} back?`, "Its next agent reads this first.", "Send back", "What is wrong");
  if (text) tellChange(`Sent #${task.id} back`, await write("reopen", { id: task.uid, text }));
  return Boolean(text);
});

/** Make a change that needs no question, and say that it is made. */
export const change = reporting(async (said, action, given) => {
  tellChange(said, await write(action, given));
  return true;
});

export const removeSubtask = reporting(async (task) => {
  const text = `“${shortened(task.title, 200)}” goes with its notes, and nothing waits for it any more.`;
  if (!(await ask(`Remove #${task.id}?`, text, "Remove it"))) return;
  tellChange(`Removed #${task.id}`, await write("remove_subtask", { id: task.id, confirm: true }));
});
