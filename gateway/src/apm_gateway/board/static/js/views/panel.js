// Everything about one task.

import { closePanel, release, select, setChoice, setPriority, setStatus } from "../actions.js";
import { h } from "../h.js";
import { startEditing } from "../drafts.js";
import { optionsOf, toText } from "../fields.js";
import { number } from "../format.js";
import { historyOf, project, wholeTask } from "../lookups.js";
import { dependentsOf, find, plan, PRIORITIES, STATUSES, subtasksDone } from "../plan.js";
import { filter, remembering, state } from "../state.js";
import { changeList, moment } from "./activity.js";
import { isCritical, standing } from "./card.js";
import { showInGraph } from "./graph.js";
import { icon } from "./icons.js";
import { avatar, holder, iconButton, outsideLink, prose, tag, taskLink, titleOf, writingChoice } from "./parts.js";

const DRAWN_APART = ["title", "status", "priority", "dependencies", "requirements", "complexity"];
const NOTE_VERBS = {
  note: "noted",
  release: "released it",
  completion: "completed it",
  question: "asked",
  parked: "parked it",
  answer: "answered",
  approval: "approved it",
  reopening: "reopened it",
};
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
  return h("aside.panel", { tabindex: -1, "aria-label": "Task" }, task ? [top(task, close), content(task)] : gone);
}

function top(task, close) {
  return h(
    "header",
    null,
    task.top !== task && h("button.quiet.parent", { onclick: () => select(task.top) }, `#${task.top.id} ›`),
    h("span.id", null, `#${task.id}`),
    isCritical(task) && tag("critical", "Critical path"),
    h("button.edit", { onclick: () => startEditing(task) }, icon("edit"), "Edit"),
    iconButton("graph", "Show in the graph", () => showInGraph(task)),
    close,
  );
}

function content(task) {
  const { value: whole, error } = wholeTask(task);
  const changes = historyOf(task).value?.changes ?? [];
  const subtasks = task.subtasks.map(({ id }) => id);
  return h(
    "div.content",
    { key: task.uid },
    h("h2", { dir: "auto" }, titleOf(task)),
    task.claim && h("div.claim", null, holder(task.claim), h("button", { onclick: () => release(task) }, "Release")),
    properties(task, whole),
    error && h("p.error", { role: "alert" }, error.message),
    plan.fields.map(({ key, label }) => whole?.prose[key]?.length > 0 && section(label, null, prose(whole.prose[key]))),
    links("Subtasks", subtasks, subtasksDone(task)),
    links("Depends on", task.dependencies),
    links("Needed by", dependentIds(task, plan.version)),
    whole?.notes.length > 0 && section("Notes", whole.notes.length, whole.notes.slice(-MOST_LISTED).map(note)),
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
  const title = project().requirements.find((each) => each.id === id)?.title;
  const props = { key: id, title: "Show only its tasks", onclick: () => filter({ requirement: id }) };
  return h("button.task-link", props, h("span.id", null, id), h("bdi.name", null, title));
}

function section(title, count, body) {
  return h(
    "section",
    { key: title, "aria-label": title },
    h("h3", null, title, count && h("span.count", null, count)),
    body,
  );
}

function links(title, ids, count = number(ids.length)) {
  const more = ids.length > MOST_LISTED && h("p.none", null, `and ${number(ids.length - MOST_LISTED)} more`);
  return ids.length > 0 && section(title, count, [ids.slice(0, MOST_LISTED).map(taskLink), more]);
}

const CHECKS = { passed: "The check passed", "not-run": "No check ran", overridden: "The check was overridden" };

function note({ kind, at, author, text, commit, branch, evidence, check }) {
  return h(
    "article.note",
    null,
    h("header", null, avatar(author), h("bdi.name", null, author || "Someone"), NOTE_VERBS[kind], moment(at)),
    prose(text),
    commit && h("p.proof", null, "Commit ", h("code", null, commit), branch && [" on ", h("code", null, branch)]),
    evidence && h("p.proof", null, "Reported evidence: ", evidence),
    check && h("p.proof", null, h("strong", null, CHECKS[check.outcome]), check.detail && `: ${check.detail}`),
  );
}
