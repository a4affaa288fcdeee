// The page's copy of the plan's rows, kept current by the feed.

export const STATUSES = {
  pending: "Pending",
  "in-progress": "In progress",
  review: "Review",
  done: "Done",
  deferred: "Deferred",
  cancelled: "Cancelled",
};
export const PRIORITIES = { high: "High", medium: "Medium", low: "Low" };

const byUid = new Map(); // top-level tasks
const subtasksByUid = new Map();
let byId = new Map();

export const plan = {
  version: 0, // grows with every change, so that what is derived from the plan knows when it is stale
  fields: [], // the server's table of a task's fields, which the editor and the panel are drawn from
  tasks: [], // top-level, in the order of their ids
  ready: new Set(),
  claimed: [],
  counts: {},
  location: "",
  warnings: [],
};

export function absorb(news) {
  plan.version += 1;
  if (news.whole) [byUid, plan.ready].forEach((each) => each.clear());
  for (const uid of news.removed) byUid.delete(uid);
  for (const task of news.tasks) {
    const before = byUid.get(task.uid);
    task.changedAt = news.whole ? 0 : Date.now();
    task.movedAt = before?.status === task.status ? before.movedAt : task.changedAt;
    for (const each of [task, ...task.subtasks]) Object.assign(each, { top: task, version: plan.version });
    byUid.set(task.uid, task);
  }
  for (const uid of news.unready) plan.ready.delete(uid);
  for (const uid of news.ready) plan.ready.add(uid);
  Object.assign(plan, { fields: news.fields ?? plan.fields, location: news.location, warnings: news.warnings });
  index();
}

function index() {
  plan.tasks = [...byUid.values()].sort((a, b) => a.id - b.id || a.id.localeCompare(b.id));
  plan.claimed = plan.tasks.flatMap((task) => [task, ...task.subtasks]).filter((task) => task.claim);
  plan.counts = Object.fromEntries(Object.keys(STATUSES).map((status) => [status, 0]));
  byId = new Map();
  subtasksByUid.clear();
  for (const task of plan.tasks) {
    plan.counts[task.status] += 1;
    if (!byId.has(task.id)) byId.set(task.id, task);
    for (const subtask of task.subtasks) {
      subtasksByUid.set(subtask.uid, subtask);
      if (!byId.has(subtask.id)) byId.set(subtask.id, subtask);
    }
  }
}

export const withUid = (uid) => byUid.get(uid) ?? subtasksByUid.get(uid);
export const withId = (id) => byId.get(id);
/** A task that was written by hand has no stored uid, and gets another when its title is edited in the file. */
export const find = (name) => name && (withUid(name.uid) ?? withId(name.id));

export const isReady = (task) => [task, ...(task.subtasks ?? [])].some(({ uid }) => plan.ready.has(uid));
export const isDone = (task) => task?.status === "done" || task?.top.status === "done";
export const claimsIn = (task) => [task, ...(task.subtasks ?? [])].flatMap(({ claim }) => claim ?? []);

/** Such as "1/3", by each subtask's own status. Cancelled ones don't count. */
export function subtasksDone({ subtasks }) {
  const count = (status) => subtasks.filter((each) => each.status === status).length;
  return `${count("done")}/${subtasks.length - count("cancelled")}`;
}

export const isFinished = (task) => task.status === "done" || task.status === "cancelled";

/** Give the unfinished tasks outside a task that wait for it, or for one of its subtasks. */
export function waitingFor(task) {
  const family = [task, ...task.subtasks].filter((each) => !isDone(each));
  const waiting = family.flatMap(dependentsOf).filter((each) => !isFinished(each) && !isFinished(each.top));
  return [...new Set(waiting)].filter((each) => each !== task && each.top !== task);
}

/** Give the top-level tasks that these ids name or lie within. */
export function topsOf(ids) {
  return new Set(ids.map((id) => withId(id)?.top).filter(Boolean));
}

/** Give the ids of what a task and its subtasks depend on outside the task. */
export function outsideNeeds(task) {
  const ids = new Set([task, ...task.subtasks].flatMap((each) => each.dependencies));
  return [...ids].filter((id) => withId(id)?.top !== task);
}

export function dependentsOf(task) {
  const needsIt = (each) => each.dependencies.includes(task.id);
  return plan.tasks.flatMap((top) => [top, ...top.subtasks].filter(needsIt));
}
