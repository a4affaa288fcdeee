// What the feed leaves out. A view asks while it draws, gets what is at hand, and is drawn again when there is better.

import { call } from "./api.js";
import { plan, topsOf } from "./plan.js";
import { remembering, update } from "./state.js";

const RETRY_MS = 3000;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** One call at a time. `rest` is how many times its own duration to wait before the next, to spare a busy plan. */
function lookup(load, rest = 0) {
  let held = {};
  let busy = false;
  async function refresh(key, version) {
    busy = true;
    const started = performance.now();
    try {
      held = { key, version, value: await load(key) };
    } catch (error) {
      held = { key, version, error, value: held.key === key ? held.value : undefined };
      pause(RETRY_MS).then(() => held.error === error && delete held.version);
    }
    update();
    await pause(rest * (performance.now() - started));
    busy = false;
    update();
  }
  return (key = "", version = plan.version) => {
    if (!busy && (held.key !== key || held.version !== version)) refresh(key, version);
    return held.key === key ? held : {};
  };
}

const NO_PROJECT = { name: "", requirements: [], untraced: [] };
const projectLookup = lookup(() => call("project"), 3);
export const project = () => (plan.tasks.length && projectLookup().value) || NO_PROJECT;

const pathLookup = lookup(() => call("critical-path"), 3);
const pathTasks = remembering((path) => topsOf(path?.ids ?? []));
/** The top-level tasks on the critical path, first to last. */
export const criticalPath = () => pathTasks(plan.tasks.length ? pathLookup().value : null, plan.version);
export const criticalPathError = () => pathLookup().error;

const searchLookup = lookup(async (text) => new Set((await call("search", { containsText: text })).uids), 1);
export const uidsContaining = (text) => searchLookup(text).value;

const taskLookup = lookup((uid) => call("task", { id: uid }));
export const wholeTask = (task) => taskLookup(task.uid, task.version);

const taskHistoryLookup = lookup((id) => call("history", { id }), 1);
export const historyOf = (task) => taskHistoryLookup(task.top.id);

let historyPages = 1;
const historyLookup = lookup(async () => {
  const history = await call("history");
  for (let page = 1; page < historyPages && history.nextCursor; page += 1) {
    const { changes, nextCursor } = await call("history", { cursor: history.nextCursor });
    Object.assign(history, { changes: [...history.changes, ...changes], nextCursor });
  }
  return history;
}, 1);
export const planHistory = () => historyLookup("", `${plan.version} ${historyPages}`);

export function showOlderHistory() {
  historyPages += 1;
  update();
}
