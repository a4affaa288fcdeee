// Taking changes back, and bringing them back again.

import { afterTheOthers, ask, ownChanges, reporting, tell } from "./actions.js";
import { write } from "./api.js";
import { counted } from "./format.js";
import { find } from "./plan.js";
import { state } from "./state.js";

const WORTH_RETRYING = ["UNREACHABLE", "UNAVAILABLE", "BUSY", "DEADLINE_EXCEEDED", "WRITE_FAILED"];
const MOST_IDS = 50; // that the history keeps of a change
const ownUndos = new Set();

export const undo = reporting(async (changeId, { isRedo = false } = {}) => {
  const wasOwn = ownChanges.includes(changeId);
  const forget = () => ownChanges.includes(changeId) && ownChanges.splice(ownChanges.indexOf(changeId), 1);
  const made = await write("undo", { changeId }).catch((error) => {
    if (!WORTH_RETRYING.includes(error.code)) forget();
    throw error;
  });
  forget();
  const { summary, undoneBy } = made.undone;
  if (isRedo) ownChanges.push(undoneBy);
  else if (wasOwn) ownUndos.add(undoneBy);
  tell(isRedo ? "Redid it" : `Undid “${summary}”`, { changeId: undoneBy, isUndo: !isRedo });
});

/** Never the plan's latest change as such, which is most often an agent's. */
export function undoOwnChange() {
  afterTheOthers(() =>
    ownChanges.length ? undo(ownChanges.at(-1)) : tell("This tab has no change left to undo. Activity can undo any"),
  );
}

/** From a list of changes, where the one under the pointer may be anyone's, and about anything. */
export async function undoOrRedo({ changeId, actor, summary, taskIds, undoneBy }) {
  const open = find(state.selected)?.top.id ?? taskIds[0];
  const isOwn = ownChanges.includes(changeId) || ownUndos.has(undoneBy);
  const isHarmless = isOwn && taskIds.length > 0 && taskIds.every((id) => id === open);
  const verb = undoneBy ? "Redo" : "Undo";
  const reach = `${taskIds.length < MOST_IDS ? "" : "at least "}${counted(taskIds.length, "task")}`;
  const effect = `This ${undoneBy ? "brings back" : "takes back"} a change by ${actor}: ${summary}.`;
  const text = taskIds.length > 1 ? `${effect} It affects ${reach}.` : effect;
  if (isHarmless || (await ask(`${verb} this change?`, text, `${verb} it`))) {
    await undo(undoneBy ?? changeId, { isRedo: Boolean(undoneBy) });
  }
}
