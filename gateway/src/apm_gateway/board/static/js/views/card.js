// What a task shows of itself in a column, and the marks that it has in every view.

import { h } from "../h.js";
import { awaitedBy, criticalPath, cycles } from "../lookups.js";
import {
  claimsIn,
  isDone,
  isFinished,
  isReady,
  outsideNeeds,
  plan,
  PRIORITIES,
  subtasksDone,
  topsOf,
  withId,
} from "../plan.js";
import { remembering, state } from "../state.js";
import { icon } from "./icons.js";
import { holder, tag, titleOf } from "./parts.js";

const FRESH_MS = 1500;
const MOST_NEEDS_NAMED = 3;
const AWAITED = { review: "Needs approval", landing: "Needs a merge", queue: "Landing" };

export function cardClasses(task) {
  return [
    isReady(task) && "ready",
    isCritical(task) && "critical",
    isInCycle(task) && "cycle",
    isFinished(task) && "finished",
    state.selected?.id === task.id && "selected",
    Date.now() - task.changedAt < FRESH_MS && "fresh",
  ];
}

/** The path is computed a moment after the change that finishes one of its tasks. */
export const isCritical = (task) => !isFinished(task) && criticalPath().has(task);

const cyclic = remembering((found) => topsOf(found.flatMap(({ path }) => path)));
export const isInCycle = (task) => cyclic(cycles(), plan.version).has(task);

export function cardContent(task) {
  return [
    h(
      "span.facts",
      null,
      h("span.id", null, `#${task.id}`),
      isCritical(task) && tag("critical", "Critical"),
      task.labels.length > 0 && h("bdi.name.labels", null, task.labels.join(", ")),
      task.subtasks.length > 0 && h("span.subtasks", { title: "Subtasks done" }, icon("subtasks"), subtasksDone(task)),
      h("span.priority", { role: "img", title: `${PRIORITIES[task.priority]} priority` }, icon(task.priority)),
    ),
    h("span.title", { dir: "auto" }, titleOf(task)),
    standing(task),
  ];
}

/** Who has the task, or else whether it can start. */
export function standing(task) {
  const [claim] = claimsIn(task);
  if (claim) return holder(claim);
  if (task.waitsFor === "answer") return tag("warning", "Needs an answer");
  if (awaitedBy(task)) return tag("review", AWAITED[awaitedBy(task).kind]);
  if (isInCycle(task)) return tag("warning", "In a cycle");
  if (task.status === "in-progress" && plan.ready.has(task.uid)) return tag("waiting", "No agent has it");
  if (isReady(task)) return tag("ready", "Ready");
  const needs =
    isFinished(task) || task.status === "review" ? [] : outsideNeeds(task).filter((id) => !isDone(withId(id)));
  if (!needs.length) return null;
  const named = needs.slice(0, MOST_NEEDS_NAMED).map((id) => `#${id}`);
  return tag(
    "waiting",
    `Waits for ${named.join(", ")}${needs.length > named.length ? ` +${needs.length - named.length}` : ""}`,
  );
}
