// The dependency graph. Arrows run from a prerequisite to what waits for it.

import { select } from "../actions.js";
import { h } from "../h.js";
import { isFiltering, matchingTasks } from "../filters.js";
import { counted, number, shortened, timeLeft } from "../format.js";
import { camera } from "../graph/camera.js";
import { layoutOf, NODE } from "../graph/layout.js";
import { scopeOf } from "../graph/scope.js";
import { criticalPath, criticalPathError, cycles, rootCausesOfFocus } from "../lookups.js";
import { find, isDone, isFinished, isReady, plan, STATUSES, withId, withUid } from "../plan.js";
import { remembering, state, update } from "../state.js";
import { cardClasses, isCritical, isInCycle } from "./card.js";
import { icon } from "./icons.js";
import { avatar, iconButton, notice, tag, titleOf } from "./parts.js";

const scoped = remembering(scopeOf);
const cycleEdges = remembering((found) => {
  const uids = found.map(({ path }) => path.map((id) => withId(id)?.top.uid));
  return new Set(uids.flatMap((path) => path.slice(1).map((uid, index) => `${uid} ${path[index]}`)));
});
let lastMatch = null;
const asSet = remembering((tasks) => new Set(tasks));

export function showInGraph(task) {
  update({ view: "graph", graphFocus: task.top.uid });
}

export function graph() {
  const focus = withUid(state.graphFocus)?.top;
  const matching = isFiltering() ? asSet(matchingTasks()) : null;
  const causes = focus && rootCausesOfFocus(focus);
  const scope = scoped(focus, matching, criticalPath(), state.hideFinished, causes, cycles(), plan.version);
  const subject = JSON.stringify([
    focus?.uid,
    state.hideFinished,
    scope.isPartial && [state.filters, !criticalPath().size],
  ]);
  const layout = layoutOf(scope, subject);
  const picture = layout && drawing(layout, scope, matching);
  return h(
    "div.graph",
    { key: "graph" },
    h(
      "div.viewport",
      {
        role: "group",
        "aria-label": "Dependency graph",
        onkeydown: (event) => onKey(event, layout),
        ...camera.handlers,
      },
      picture,
    ),
    !scope.tasks.length && notice("graph", "Nothing to draw", h("p", null, "No task passes the filters.")),
    legend(scope, focus, layout),
    h(
      "div.zoom",
      null,
      iconButton("plus", "Zoom in", () => camera.zoom(1.25)),
      iconButton("minus", "Zoom out", () => camera.zoom(0.8)),
      iconButton("fit", "Fit", camera.fit),
    ),
  );
}

function drawing(layout, scope, matching) {
  const selected = find(state.selected)?.top;
  const nodes = layout.nodes.filter(({ uid }) => withUid(uid));
  const path = [...criticalPath()].filter(isCritical);
  const next = new Map(path.map((task, index) => [task, path[index + 1]]));
  const arrows = layout.edges.map(({ from, to, curve }) => {
    const [before, after] = [withUid(from), withUid(to)];
    const kinds = [
      isDone(before) && "met",
      cycleEdges(cycles(), plan.version).has(`${from} ${to}`) && "cycle",
      before && scope.isDeadEnd(before) && after && !isFinished(after) && "dead",
      after && next.get(before) === after && "critical",
      selected && (selected === before || selected === after) && "selected",
    ];
    return h("path.edge", { key: `${from} ${to}`, class: kinds, d: curve });
  });
  const prominence = ({ props }) =>
    ["critical", "cycle", "selected"].filter((kind) => props.class.includes(kind)).length;
  arrows.sort((a, b) => prominence(a) - prominence(b));
  const start = nodes.find(({ uid }) => uid === scope.start?.uid) ?? nodes[0];
  const props = { key: layout.subject, style: camera.style(), ref: camera.frame };
  Object.assign(camera, { content: layout, start });
  const match = matching?.has(scope.start) && start?.uid === scope.start.uid ? start.uid : null;
  if (match && match !== lastMatch) queueMicrotask(() => camera.reveal(start));
  lastMatch = match;
  return h(
    "div.drawing",
    props,
    h("svg", { width: layout.width, height: layout.height, "aria-hidden": true }, arrows),
    nodes.map((place) => node(withUid(place.uid), place, scope, matching, place === start)),
  );
}

function node(task, place, scope, matching, isTabStop) {
  const hidden = scope.hiddenNeighbours.get(task);
  const props = {
    key: task.uid,
    class: [...cardClasses(task), matching && !matching.has(task) && (scope.near.has(task) ? "near" : "dimmed")],
    style: `left: ${place.x}px; top: ${place.y}px; width: ${NODE.width}px; height: ${NODE.height}px`,
    "data-uid": task.uid,
    tabindex: isTabStop ? 0 : -1,
    title: [titleOf(task), STATUSES[task.status], task.claim && `${task.claim.agent}, ${timeLeft(task.claim)}`]
      .filter(Boolean)
      .join("\n"),
    onclick: () => {
      select(task);
      camera.reveal(place); // the panel may have covered it
    },
    ondblclick: () => showInGraph(task),
    onfocus: (event) => event.target.matches(":focus-visible") && camera.reveal(place),
  };
  const title = hidden && `${counted(hidden, "neighbour")} not drawn. Double-click to draw around this task.`;
  return h(
    "button.card.node",
    props,
    icon(task.status),
    h("span.title", null, h("span.id", null, `#${task.id} `), h("bdi", null, titleOf(task))),
    task.claim && avatar(task.claim.agent),
    h(
      "span.marks",
      null,
      isInCycle(task) && tag("warning", "Cycle"),
      scope.isDeadEnd(task) && tag("waiting", `${STATUSES[task.status]}, but needed`),
      isCritical(task) && tag("critical", "Critical"),
      isReady(task) && tag("ready", "Ready"),
    ),
    hidden && h("span.more", { title }, `+${number(hidden)}`),
  );
}

function cyclePath({ path }) {
  const ids = path.toReversed().map((id) => `#${id}`); // as the arrows run
  return h("span.cycle-path", { key: path[0] }, icon("warning"), `Cycle: ${shortened(ids.join(" → "), 200)}`);
}

function legend(scope, focus, layout) {
  const hideFinished = () => update({ hideFinished: !state.hideFinished });
  return h(
    "div.legend",
    null,
    criticalPathError() && tag("warning", `The critical path is not up to date. ${criticalPathError().message}`),
    cycles().slice(0, 3).map(cyclePath),
    h(
      "span.extent",
      null,
      scope.tasks.length < plan.tasks.length && `${number(scope.tasks.length)} of `,
      counted(plan.tasks.length, "task"),
      focus && `, around #${focus.id}`,
      layout?.omittedEdges > 0 && `, without ${counted(layout.omittedEdges, "arrow")}`,
    ),
    focus && h("button", { key: "all", onclick: () => update({ graphFocus: null }) }, "Whole plan"),
    plan.tasks.some(isFinished) &&
      h("button.toggle", { "aria-pressed": state.hideFinished, onclick: hideFinished }, "Hide finished"),
  );
}

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function onKey(event, layout) {
  const here = layout?.nodes.find(({ uid }) => uid === event.target.dataset.uid);
  if (!here || !DIRECTIONS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  const { uid } = nearest(layout.nodes, here, DIRECTIONS[event.key]) ?? here;
  event.currentTarget.querySelector(`[data-uid="${CSS.escape(uid)}"]`)?.focus({ preventScroll: true });
  event.preventDefault();
}

function nearest(nodes, here, [dx, dy]) {
  const ahead = ({ x, y }) => (x - here.x) * dx + (y - here.y) * dy;
  const cost = (place) => ahead(place) + 2 * Math.abs((place.x - here.x) * dy + (place.y - here.y) * dx);
  return nodes.filter((place) => ahead(place) > 1).sort((a, b) => cost(a) - cost(b))[0];
}
