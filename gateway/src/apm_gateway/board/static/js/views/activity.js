// Who changed what, with a way to take each change back.

import { select, undo } from "../actions.js";
import { h } from "../h.js";
import { ago, dateAndTime } from "../format.js";
import { planHistory, showOlderHistory } from "../lookups.js";
import { withId } from "../plan.js";
import { icon } from "./icons.js";
import { avatar, notice, titleOf } from "./parts.js";

export function activity() {
  const { value, error } = planHistory();
  if (error && error.code !== "PLAN_NOT_FOUND") return notice("warning", "No history", h("p", null, error.message));
  if (!value && !error) return null;
  if (!value?.changes.length) {
    return notice("activity", "No changes yet", h("p", null, "What you and the agents change is listed here."));
  }
  const older = value.nextCursor && h("button", { onclick: showOlderHistory }, "Show older changes");
  const title = h("h2", null, "Activity");
  return h(
    "div.sheet",
    { key: "activity" },
    h("div", null, title, changeList(value.changes, { withTasks: true }), older),
  );
}

export const moment = (at) => h("time", { datetime: at, title: dateAndTime(at) }, ago(at));

export function changeList(changes, { withTasks = false } = {}) {
  return h(
    "ol.changes",
    null,
    changes.map((each) => change(each, withTasks && each.taskIds.length === 1)),
  );
}

function change({ changeId, at, actor, action, summary, taskIds, undoneBy }, withTask) {
  const task = withTask && withId(taskIds[0]);
  return h(
    "li",
    { key: changeId, class: undoneBy && "undone" },
    avatar(actor),
    h("div.who", null, h("bdi.name", null, actor), h("span.action", null, action.replaceAll("_", " ")), moment(at)),
    h(
      "div.what",
      null,
      h("bdi.summary", null, summary),
      task && h("button.task-link", { onclick: () => select(task) }, h("bdi.name", null, titleOf(task))),
    ),
    undoneBy
      ? h("span.undo", null, "Undone")
      : h(
          "button.undo.quiet",
          { "aria-label": `Undo ${summary}`, onclick: () => undo(changeId) },
          icon("undo"),
          "Undo",
        ),
  );
}
