// How far each requirement is.

import { h } from "../h.js";
import { NO_REQUIREMENT } from "../filters.js";
import { counted, number, percent, shortened } from "../format.js";
import { project } from "../lookups.js";
import { withId } from "../plan.js";
import { NO_FILTERS, update } from "../state.js";
import { notice, progress, tag, taskLink } from "./parts.js";

const MOST_TASKS_LISTED = 6;
const PAGE = 100;
let shown = PAGE;

export function requirements() {
  const { name, requirements: all, untraced } = project();
  if (!name) return null;
  if (!all.length) {
    const how = [
      "A plan made with ",
      h("code", null, "agentpm plan requirements.md"),
      " ties each task to what it serves.",
    ];
    return notice("requirements", "This plan has no requirements", h("p", null, how));
  }
  const met = all.filter(({ tasks, done }) => tasks.length && done === tasks.length).length;
  const showMore = () => {
    shown += PAGE;
    update();
  };
  return h(
    "div.sheet",
    { key: "requirements" },
    h(
      "div.wide",
      null,
      h("h2", null, "Requirements", h("span.count", null, `${number(met)} of ${number(all.length)} met`)),
      h("div.requirements", null, all.slice(0, shown).map(requirement)),
      all.length > shown && h("button", { onclick: showMore }, "Show more"),
      untraced.length > 0 &&
        onBoard(NO_REQUIREMENT, `Show the ${counted(untraced.length, "task")} without a requirement`),
    ),
  );
}

function onBoard(id, label) {
  const onclick = () => update({ view: "board", filters: { ...NO_FILTERS, requirement: id } });
  return h("button.quiet", { onclick }, label);
}

function requirement({ id, title, text, tasks, done, changed }) {
  const inStatus = (status) => tasks.filter((each) => withId(each)?.status === status).length;
  const counts = { done, review: inStatus("review"), "in-progress": inStatus("in-progress") };
  const share = tasks.length ? h("b", null, `${percent(done, tasks.length)}%`) : tag("warning", "No task serves it");
  return h(
    "article.requirement",
    { key: id, "aria-label": id },
    h("header", null, h("span.id", null, id), h("h3", { dir: "auto" }, shortened(title, 300)), share),
    progress(counts, tasks.length),
    changed && h("div", null, tag("warning", "Changed since its work was done")),
    text && text !== title && h("p", { dir: "auto" }, shortened(text, 400)),
    h("div.tasks", null, tasks.slice(0, MOST_TASKS_LISTED).map(taskLink)),
    tasks.length > 0 &&
      h("footer", null, `${number(done)} of ${counted(tasks.length, "task")} done`, onBoard(id, "Show on the board")),
  );
}
