// The keys that work everywhere. The columns and the graph handle their own arrows.

import { closePanel, inTurn, release, setPriority } from "./actions.js";
import { startEditing, startNewTask } from "./drafts.js";
import { camera } from "./graph/camera.js";
import { find, PRIORITIES, withUid } from "./plan.js";
import { VIEWS } from "./route.js";
import { drawNow, NO_FILTERS, state, update } from "./state.js";
import { switchTheme } from "./theme.js";
import { undoOwnChange } from "./undoing.js";
import { showInGraph } from "./views/graph.js";

export const SHORTCUTS = [
  [["1", "…", "6"], "Go to a view"],
  [["/"], "Search"],
  [["←", "↑", "↓", "→"], "Go from task to task"],
  [["Enter"], "Open the task"],
  [["Shift", "←", "→"], "Move the task to the next column"],
  [["E"], "Edit the task"],
  [["P"], "Change its priority"],
  [["R"], "Release its claim"],
  [["G"], "Show it in the graph"],
  [["N"], "Add a task"],
  [["U"], "Undo your last change"],
  [["+", "−", "0"], "Zoom or fit the graph"],
  [["T"], "Light or dark"],
  [["Esc"], "Close the task, or clear the filters"],
];

const onTask = (action) => () => {
  const task = state.selected ? find(state.selected) : withUid(document.activeElement.dataset.uid);
  if (task) action(task);
};

const inGraph = (action) => () => document.querySelector(".drawing") && action();

/** An arrow leads into the tasks when the focus is on none. In the panel and in lists, it scrolls as ever. */
function enterTasks(event) {
  const first = document.querySelector('main [data-uid][tabindex="0"]');
  return first && event.key.startsWith("Arrow") && !event.target.closest(".panel") && (() => first.focus());
}

function nextPriority(task) {
  const priorities = Object.keys(PRIORITIES);
  return setPriority(task, priorities.at(Math.max(priorities.indexOf(task.priority), 0) - 1));
}

/** From any view, since the letters that follow would otherwise act as keys. */
function search() {
  drawNow();
  if (!document.querySelector(".search input")) {
    update({ view: "board" });
    drawNow();
  }
  document.querySelector(".search input")?.select();
}

const ACTIONS = {
  ...Object.fromEntries(Object.keys(VIEWS).map((view, index) => [index + 1, () => update({ view })])),
  "/": search,
  "?": () => update({ helpShown: true }),
  "+": inGraph(() => camera.zoom(1.25)),
  "=": inGraph(() => camera.zoom(1.25)),
  "-": inGraph(() => camera.zoom(0.8)),
  0: inGraph(camera.fit),
  e: onTask(startEditing),
  g: onTask(showInGraph),
  n: startNewTask,
  p: onTask((task) => inTurn(task, nextPriority)),
  r: onTask((task) => (task.claim ? release(task) : task.top.claim && release(task.top))),
  t: switchTheme,
  u: undoOwnChange,
  escape: () => (state.selected ? closePanel() : update({ filters: NO_FILTERS, toast: null })),
};

export function onKey(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input, textarea") || (event.target.matches("select") && key !== "escape");
  if (event.defaultPrevented || event.repeat || event.altKey || isTyping || document.querySelector("dialog")) return;
  const isUndo = key === "z" && !event.shiftKey;
  const action = event.ctrlKey || event.metaKey ? isUndo && undoOwnChange : (ACTIONS[key] ?? enterTasks(event));
  if (action) {
    event.preventDefault();
    action();
  }
}
