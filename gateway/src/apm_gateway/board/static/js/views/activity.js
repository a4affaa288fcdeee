// Who changed what, with a way to take each change back.

import { folded } from "../filters.js";
import { h } from "../h.js";
import { planHistory, showOlderHistory } from "../lookups.js";
import { withId } from "../plan.js";
import { state, update } from "../state.js";
import { undoOrRedo } from "../undoing.js";
import { icon } from "./icons.js";
import { avatar, forWriters, moment, notice, sheet, taskLink } from "./parts.js";

let newestShown = 0;

export function activity() {
  const { value, error } = planHistory();
  if (error && error.code !== "PLAN_NOT_FOUND") return notice("warning", "No history", h("p", null, error.message));
  if (!value && !error) return null;
  if (!value?.changes.length) {
    return notice("activity", "No changes yet", h("p", null, "What you and the agents change is listed here."));
  }
  // Rows must not move under the pointer, so new ones wait until it has left the list.
  if (!document.querySelector(".activity .changes:hover")) newestShown = value.changes[0].changeId;
  const waiting = value.changes.filter(({ changeId }) => changeId > newestShown).length;
  const found = value.changes.slice(waiting).filter(mentions(state.activityText));
  const search = h("input", {
    "aria-label": "Search activity",
    placeholder: "Search activity",
    value: state.activityText,
    oninput: (event) => update({ activityText: event.target.value }),
  });
  const news = h("span.count", { role: "status" }, waiting > 0 && `${waiting} new`);
  return sheet(
    "activity",
    h("header", null, h("h2", null, "Activity", news), h("label.search", null, icon("search"), search)),
    found.length ? changeList(found, { withTasks: true }) : h("p.none", null, "No change matches"),
    value.nextCursor && h("button", { onclick: showOlderHistory }, "Show older changes"),
  );
}

function mentions(text) {
  const words = folded(text).split(/\s+/).filter(Boolean);
  return ({ actor, action, summary, taskIds }) => {
    const tasks = words.length ? taskIds.map((id) => `#${id} ${withId(id)?.title ?? ""}`) : [];
    const all = folded([actor, action.replaceAll("_", " "), summary, ...tasks].join(" "));
    return words.every((word) => all.includes(word));
  };
}

export function changeList(changes, { withTasks = false } = {}) {
  return h(
    "ol.changes",
    { onpointerleave: () => update() },
    changes.map((each) => change(each, withTasks && each.taskIds.length === 1)),
  );
}

function change(entry, withTask) {
  const { changeId, at, actor, action, summary, taskIds, undoneBy } = entry;
  const task = withTask && withId(taskIds[0]);
  const verb = undoneBy ? "Redo" : "Undo";
  return h(
    "li",
    { key: changeId, class: undoneBy && "undone" },
    avatar(actor),
    h(
      "div.who",
      null,
      h("bdi.name", null, actor),
      h("span.action", null, action.replaceAll("_", " ")),
      moment(at),
      undoneBy && h("span.action", null, "Undone"),
    ),
    h(
      "div.what",
      null,
      task && taskLink(task.id),
      h("bdi.summary", null, summary),
    ),
    forWriters(
      h(
        "button.undo.quiet",
        { "aria-label": `${verb} ${summary}`, onclick: () => undoOrRedo(entry) },
        icon(verb.toLowerCase()),
        verb,
      ),
    ),
  );
}
