// How far each requirement is, and what every agent is told.

import { change } from "../actions.js";
import { NO_REQUIREMENT } from "../filters.js";
import { capitalised, counted, number, percent, shortened } from "../format.js";
import { h } from "../h.js";
import { project } from "../lookups.js";
import { withId } from "../plan.js";
import { NO_FILTERS, update } from "../state.js";
import { composer } from "./composer.js";
import { forWriters, iconButton, progress, prose, sheet, tag, taskLink } from "./parts.js";

const MOST_TASKS_LISTED = 6;
const PAGE = 100;
let shown = PAGE;

export function requirements() {
  const { name, requirements: all, retired, untraced, rules } = project();
  if (!name) return null;
  const met = all.filter(({ tasks, done }) => tasks.length && done === tasks.length).length;
  const showMore = () => {
    shown += PAGE;
    update();
  };
  const how = [
    "A plan made with ",
    h("code", null, "agentpm plan requirements.md"),
    " ties each task to what it serves.",
  ];
  return sheet(
    "wide",
    all.length
      ? h("h2", null, "Requirements", h("span.count", null, `${number(met)} of ${number(all.length)} met`))
      : [h("h2", null, "This plan has no requirements"), h("p.none", null, how)],
    all.length > 0 && h("div.requirements", null, all.slice(0, shown).map(requirement)),
    all.length > shown && h("button", { onclick: showMore }, "Show more"),
    all.length > 0 &&
      untraced.length > 0 &&
      onBoard(NO_REQUIREMENT, `Show the ${counted(untraced.length, "task")} without a requirement`),
    retired.length > 0 && [
      h("h2", null, "Retired", h("span.count", null, "no longer in the document")),
      h("div.requirements", null, retired.slice(0, shown).map(retiredRequirement)),
    ],
    h("h2", null, "Rules", h("span.count", null, "every agent is told these")),
    ruleList(rules),
  );
}

function onBoard(id, label) {
  const onclick = () => update({ view: "board", filters: { ...NO_FILTERS, requirement: id } });
  return h("button.quiet", { onclick }, label);
}

function card({ id, title, text, tasks }, mark, standing, footer) {
  return h(
    "article.requirement",
    { key: id, "aria-label": id },
    h("header", null, h("span.id", null, id), h("h3", { dir: "auto" }, shortened(title, 300)), mark),
    standing,
    text.length > 0 && h("div.text", { tabindex: 0 }, prose(text)),
    h("div.tasks", null, tasks.slice(0, MOST_TASKS_LISTED).map(taskLink)),
    tasks.length > 0 && h("footer", null, footer, onBoard(id, "Show them")),
  );
}

const retiredRequirement = (each) => card(each, tag("waiting", "Retired"), null, counted(each.tasks.length, "task"));

function requirement(each) {
  const { tasks, done, hasOldWork, revised } = each;
  const inStatus = (status) => tasks.filter((id) => withId(id)?.status === status).length;
  const counts = { done, review: inStatus("review"), "in-progress": inStatus("in-progress") };
  const share = tasks.length ? h("b", null, `${percent(done, tasks.length)}%`) : tag("warning", "No task serves it");
  const mark = hasOldWork
    ? tag("warning", "Changed since its work was done")
    : revised && tag(revised === "new" ? "plus" : "edit", capitalised(revised));
  const tally = [
    `${number(done)} of ${number(tasks.length)} done`,
    counts["in-progress"] && `${number(counts["in-progress"])} in progress`,
    counts.review && `${number(counts.review)} in review`,
  ];
  const standing = [progress(counts, tasks.length), mark && h("div", null, mark)];
  return card(each, share, standing, tally.filter(Boolean).join(", "));
}

function ruleList(rules) {
  const rule = ({ id, kind, text, question }) =>
    h(
      "li",
      { key: id },
      h("span.kind", null, capitalised(kind)),
      h("p.said", { dir: "auto" }, question && h("span.count", null, `${question}\n`), text),
      forWriters(iconButton("close", `Remove ${id}`, () => change(`Removed the ${kind}`, "rules", { remove: id }))),
    );
  const add = (text) => change("Added the rule", "note", { scope: "project", text });
  return h("div.rules", null, h("ul", null, rules.map(rule)), composer("rule", "New rule", "Add rule", add));
}
