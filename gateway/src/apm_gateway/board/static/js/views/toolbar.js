// Search and filters.

import { h } from "../h.js";
import { isFiltering, matchingTasks, NO_REQUIREMENT } from "../filters.js";
import { number, shortened } from "../format.js";
import { criticalPath, project } from "../lookups.js";
import { plan, PRIORITIES } from "../plan.js";
import { drawNow, filter, NO_FILTERS, remembering, state, update } from "../state.js";
import { icon } from "./icons.js";
import { choice } from "./parts.js";

const labelOptions = remembering((_version, chosen) => {
  const all = plan.tasks.flatMap((task) => [task, ...task.subtasks].flatMap(({ labels }) => labels));
  return [...new Set([...all, chosen])].flatMap((label) => (label ? [[label, shortened(label, 50)]] : [])).sort();
});

export function toolbar() {
  const requirements = [...project().requirements, ...project().retired].map(({ id, title }) => [
    id,
    `${id} ${shortened(title, 50)}`,
  ]);
  const documents = project().documents.map(({ key, path }) => [key, shortened(path, 50)]);
  const labels = labelOptions(plan.version, state.filters.label);
  const agents = new Set([...plan.claimed.map((task) => task.claim.agent), state.filters.agent].filter(Boolean));
  return h(
    "div.toolbar",
    { role: "search" },
    search(),
    toggle("ready", "ready", "Ready", plan.ready.size),
    toggle("claimed", "agent", "Claimed", plan.claimed.length),
    toggle("critical", "critical", "Critical path", criticalPath().size),
    menu("priority", Object.entries(PRIORITIES)),
    agents.size > 0 &&
      menu(
        "agent",
        [...agents].sort().map((agent) => [agent, shortened(agent, 50)]),
      ),
    labels.length > 0 && menu("label", labels),
    documents.length > 1 && menu("document", documents),
    requirements.length > 0 && menu("requirement", [...requirements, [NO_REQUIREMENT, "No requirement"]]),
    h(
      "span.matches",
      { role: "status" },
      isFiltering() && `${number(matchingTasks().length)} of ${number(plan.tasks.length)}`,
    ),
    isFiltering() && h("button.quiet", { onclick: () => update({ filters: NO_FILTERS }) }, "Clear"),
  );
}

function search() {
  const input = h("input", {
    type: "text",
    placeholder: "Search tasks",
    "aria-label": "Search tasks",
    spellcheck: false,
    value: state.filters.text,
    oninput: (event) => filter({ text: event.target.value }),
    onkeydown: leaveSearch,
  });
  return h("label.search", null, icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}

function leaveSearch(event) {
  if (event.isComposing || !["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Escape") filter({ text: "" });
  drawNow();
  document.querySelector("main [data-uid]:not(.dimmed, .near)")?.focus();
}

function toggle(only, symbol, label, count) {
  const isOn = state.filters.only === only;
  const props = { key: only, class: only, "aria-pressed": isOn, onclick: () => filter({ only: isOn ? "" : only }) };
  return h("button.toggle", props, icon(symbol), label, h("span.count", null, number(count)));
}

function menu(name, options) {
  const all = [["", `Any ${name}`], ...options];
  return choice(`Filter by ${name}`, all, state.filters[name], (value) => filter({ [name]: value }));
}
