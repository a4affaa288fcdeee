// Everything about one task.

import { change, closePanel, release, removeSubtask, select, setChoice, setPriority, setStatus } from "../actions.js";
import { h } from "../h.js";
import { startEditing } from "../drafts.js";
import { optionsOf, toText } from "../fields.js";
import { number } from "../format.js";
import { historyOf, needsPerson, project, rootCauses, wholeTask } from "../lookups.js";
import { dependentsOf, find, isFinished, plan, PRIORITIES, STATUSES, subtasksDone, withId } from "../plan.js";
import { filter, remembering, state } from "../state.js";
import { changeList } from "./activity.js";
import { isCritical, standing } from "./card.js";
import { composer } from "./composer.js";
import { showInGraph } from "./graph.js";
import { icon } from "./icons.js";
import { answerBox } from "./inbox.js";
import { note } from "./notes.js";
import {
  forWriters,
  holder,
  iconButton,
  outsideLink,
  prose,
  remedyButton,
  section,
  tag,
  taskLink,
  titleOf,
  writingChoice,
} from "./parts.js";
import { latestReport, review } from "./review.js";

const DRAWN_APART = ["title", "status", "priority", "dependencies", "requirements", "complexity"];
const MOST_LISTED = 200;

const dependentIds = remembering((task) => dependentsOf(task).map(({ id }) => id));

export function panel() {
  if (!state.selected) return null;
  const task = find(state.selected);
  const close = iconButton("close", "Close", closePanel);
  const gone = [
    h("header", null, h("span.id", null, `#${state.selected.id}`), close),
    h("div.content", null, h("p.none", null, "This task is not in the plan. Activity shows what became of it.")),
  ];
  const props = { class: task?.status === "review" && "wide", tabindex: -1, "aria-label": "Task" };
  return h("aside.panel", props, task ? [top(task, close), content(task)] : gone);
}

function top(task, close) {
  return h(
    "header",
    null,
    task.top !== task && h("button.quiet.parent", { onclick: () => select(task.top) }, `#${task.top.id} ›`),
    h("span.id", null, `#${task.id}`),
    isCritical(task) && tag("critical", "Critical path"),
    forWriters(h("button.edit", { onclick: () => startEditing(task) }, icon("edit"), "Edit")),
    iconButton("graph", "Show in the graph", () => showInGraph(task)),
    close,
  );
}

function content(task) {
  const { value: whole, error } = wholeTask(task);
  const changes = historyOf(task).value?.changes ?? [];
  const releasing = forWriters(h("button", { onclick: () => release(task) }, "Release"));
  return h(
    "div.content",
    { key: task.uid },
    h("h2", { dir: "auto" }, titleOf(task)),
    task.claim && h("div.claim", null, holder(task.claim), releasing),
    question(task, whole),
    review(task, whole),
    properties(task, whole),
    stuck(task),
    error && h("p.error", { role: "alert" }, error.message),
    plan.fields.map(({ key, label }) => whole?.prose[key]?.length > 0 && section(label, null, prose(whole.prose[key]))),
    subtasks(task),
    dependencies(task),
    links("Needed by", dependentIds(task, plan.version)),
    notes(task, whole),
    changes.length > 0 && section("History", null, changeList(changes)),
  );
}

function properties(task, whole) {
  const row = (label, ...value) => h("div", { key: label }, h("dt", null, label), h("dd", null, value));
  const plain = (field) => {
    const value = whole.fields[field.key];
    if (field.kind === "text" || DRAWN_APART.includes(field.key)) return null;
    if (field.kind !== "choice" || !field.editable) {
      return toText(field, value) && row(field.label, h("bdi", null, [value].flat().join(", ")));
    }
    const choose = (chosen) => setChoice(task, field, chosen, value);
    return row(field.label, writingChoice(field.label, [["", "None"], ...optionsOf(field)], value, choose));
  };
  const priorities = [...(task.priority ? [] : [["", "Its task's"]]), ...Object.entries(PRIORITIES)];
  const statuses = Object.entries(STATUSES);
  const statusMenu = writingChoice("Status", statuses, task.status, (status) => setStatus(task, status));
  return h(
    "dl",
    null,
    row("Status", statusMenu, !task.claim && standing(task)),
    row(
      "Priority",
      writingChoice("Priority", priorities, task.priority ?? "", (priority) => setPriority(task, priority)),
    ),
    whole?.fields.complexity > 0 && row("Complexity", `${whole.fields.complexity} of 10`),
    whole?.fields.requirements.length > 0 && row("Serves", whole.fields.requirements.map(requirement)),
    whole && plan.fields.map(plain),
    whole?.plane && row("Plane", outsideLink(whole.plane.url, whole.plane.key, whole.plane.url && icon("link"))),
  );
}

function requirement(id) {
  const [current, retired] = [project().requirements, project().retired].map((all) =>
    all.find((each) => each.id === id),
  );
  const props = { key: id, title: "Show only its tasks", onclick: () => filter({ requirement: id }) };
  return h(
    "button.task-link",
    props,
    h("span.id", null, id),
    h("bdi.name", null, (current ?? retired)?.title),
    retired && tag("waiting", "Retired"),
  );
}

function links(title, ids, { count = ids.length > 0 && number(ids.length), remove, adder } = {}) {
  const more = ids.length > MOST_LISTED && h("p.none", null, `and ${number(ids.length - MOST_LISTED)} more`);
  const remover = (id) => remove && forWriters(iconButton("close", `Remove #${id}`, () => remove(id)));
  const row = (id) => h("div.link", { key: id }, taskLink(id), remover(id));
  return (ids.length > 0 || adder) && section(title, count, [ids.slice(0, MOST_LISTED).map(row), more, adder]);
}

function subtasks(task) {
  const add = (title) => change(`Added a subtask to #${task.id}`, "add_subtask", { id: task.uid, title });
  const ids = task.subtasks.map(({ id }) => id);
  return links("Subtasks", ids, {
    count: ids.length > 0 && subtasksDone(task),
    remove: (id) => removeSubtask(withId(id)),
    adder: task.top === task && composer(`subtask ${task.uid}`, "New subtask", "Add", add, { isOneLine: true }),
  });
}

function dependencies(task) {
  const edge = (action, words) => (id) => {
    const dependsOn = id.replace(/^#/, "");
    return change(`#${task.id} ${words} for #${dependsOn}`, action, { id: task.uid, dependsOn });
  };
  const adder = composer(`needs ${task.uid}`, "Id of a task to wait for", "Add", edge("depend", "now waits"), {
    isOneLine: true,
  });
  return links("Depends on", task.dependencies, { remove: edge("undepend", "no longer waits"), adder });
}

function stuck(task) {
  const found = !isFinished(task) && task.status !== "review" && rootCauses(task);
  const causes = found ? found.causes.filter(({ id }) => id !== task.id || task.waitsFor !== "answer") : [];
  const cause = ({ id, message, buttons }) =>
    h(
      "div.cause",
      { key: id },
      taskLink(id),
      h("p", null, message),
      h("div.verdicts", null, buttons.map(remedyButton)),
    );
  const underWay = causes
    .filter((each) => !needsPerson(each))
    .map(({ id }) => h("div.link", { key: id }, taskLink(id)));
  const body = [causes.filter(needsPerson).map(cause), underWay];
  return causes.length > 0 && section("Why it waits", found.total > 1 && number(found.total), body);
}

function question(task, whole) {
  const asked =
    task.waitsFor === "answer" && whole?.notes.findLast(({ kind }) => ["question", "parked"].includes(kind));
  return asked && section("Waits for you", null, [note(asked), answerBox(task.id, asked.kind)]);
}

function notes(task, whole) {
  const add = (text) => change(`Added a note to #${task.id}`, "note", { id: task.uid, text });
  const shown = (whole?.notes ?? []).filter((each) => each !== latestReport(task, whole));
  const box = composer(`note ${task.uid}`, "Write a note for its agent", "Add note", add);
  return section("Notes", shown.length > 0 && number(shown.length), [shown.slice(-MOST_LISTED).map(note), box]);
}
