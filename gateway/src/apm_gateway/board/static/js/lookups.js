// What the feed leaves out. A view asks while it draws, gets what is at hand, and is drawn again when there is better.

import { call } from "./api.js";
import { plan, topsOf } from "./plan.js";
import { remembering, state, update } from "./state.js";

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

/** A version that also grows with the clock, for what changes with no write to the plan. */
const every = (seconds) => `${plan.version} ${Math.floor(Date.now() / 1000 / seconds)}`;

const NO_PROJECT = { name: "", requirements: [], retired: [], untraced: [], rules: [], documents: [] };
const projectLookup = lookup(() => call("project"), 3);
export const project = () => (plan.tasks.length && projectLookup().value) || NO_PROJECT;

const pathLookup = lookup(() => call("critical-path"), 3);
const pathTasks = remembering((path) => topsOf(path?.ids ?? []));
/** The top-level tasks on the critical path, first to last. */
export const criticalPath = () => pathTasks(plan.tasks.length ? pathLookup().value : null, plan.version);
export const criticalPathError = () => pathLookup().error;

const searching = (by) => lookup(async (text) => new Set((await call("search", { [by]: text })).uids), 1);
const [wordsLookup, documentLookup] = ["words", "document"].map(searching);
export const uidsContaining = (words) => wordsLookup(words).value;
export const uidsOfDocument = (key) => documentLookup(key).value;

const inboxLookup = lookup(() => call("waiting-for-you"), 3);
export const inboxItems = () => (plan.version ? inboxLookup("", every(10)) : {});

/** What a task in review waits for: a "review", a "landing" by a person, or its turn in a run's "queue". */
export function awaitedBy({ id, status }) {
  const found = status === "review" && inboxItems().value;
  if (!found) return undefined;
  if (found.queued.includes(id)) return { kind: "queue", message: "A run is landing it." };
  return found.items.find((item) => item.id === id && ["review", "landing"].includes(item.kind));
}

const conflictsLookup = lookup(async () => (await call("sync preview")).conflicts);
let conflictsSettled = 0;
/** Only Plane knows of these, so it is asked sparingly, and not at each change of the plan. */
export const syncConflicts = () =>
  project().syncs && plan.tasks.some(({ isLinked }) => isLinked)
    ? conflictsLookup("", `${conflictsSettled} ${Math.floor(Date.now() / 60_000)}`)
    : {};
export const askPlaneAgain = () => (conflictsSettled += 1);

// One each for the panel and the graph, which may be about different tasks.
const [panelCauses, graphCauses] = [0, 1].map(() => lookup((uid) => call("root-causes", { id: uid }), 1));
export const rootCauses = (task) => panelCauses(task.uid).value;
export const needsPerson = ({ reason }) => !["READY", "IN_PROGRESS"].includes(reason);
export const rootCausesOfFocus = (task) => graphCauses(task.uid).value;

const idleLookup = lookup(() => call("why-none-is-ready"), 3);
export const whyNoneIsReady = () => idleLookup().value;

const NO_CYCLES = [];
const cyclesLookup = lookup(async () => (await call("validate")).validationResults.circularDependencies, 3);
/** Each has the `path` of its ids, which ends where it starts. */
export const cycles = () =>
  (plan.warnings.some(({ code }) => code === "CIRCULAR_DEPENDENCIES") && cyclesLookup().value) || NO_CYCLES;

const diffLookup = lookup((key) => call("diff", JSON.parse(key)));
export const diffOf = ({ commit, target }) => diffLookup(JSON.stringify({ commit, target }), 0);

const [runsLookup, outputLookup] = [lookup(() => call("runs")), lookup((key) => call("output", JSON.parse(key)))];
export const runs = () => runsLookup("", every(1));
export const outputOf = (attempt, hasEnded) => outputLookup(JSON.stringify(attempt), hasEnded || every(1));

const taskLookup = lookup((uid) => call("task", { id: uid }));
export const wholeTask = (task) => taskLookup(task.uid, task.version);

const taskHistoryLookup = lookup((id) => call("history", { id }), 1);
export const historyOf = (task) => taskHistoryLookup(task.top.id);

let historyPages = 1;
const historyLookup = lookup(async () => {
  const history = await call("history");
  for (let page = 1; (page < historyPages || state.activityText) && history.nextCursor; page += 1) {
    const { changes, nextCursor } = await call("history", { cursor: history.nextCursor });
    Object.assign(history, { changes: [...history.changes, ...changes], nextCursor });
  }
  return history;
}, 1);
export const planHistory = () => historyLookup("", `${plan.version} ${historyPages} ${!state.activityText}`);

export function showOlderHistory() {
  historyPages += 1;
  update();
}
