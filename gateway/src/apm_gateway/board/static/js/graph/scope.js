// Which tasks to draw. A picture of thousands says nothing, so a large plan is drawn around what matters now.

import { needsPerson } from "../lookups.js";
import { isDone, isFinished, isReady, outsideNeeds, plan, topsOf } from "../plan.js";
import { remembering } from "../state.js";

const MOST_TASKS = 60;
const MOST_SEEDS = 12; // of each kind, which leaves room for their neighbours

/** Edges between top-level tasks. One that starts or ends at a subtask is drawn at its parent. */
const edges = remembering(() => {
  const [before, after] = [new Map(), new Map(plan.tasks.map((task) => [task, []]))];
  for (const task of plan.tasks) {
    before.set(task, [...topsOf(outsideNeeds(task))]);
    for (const prerequisite of before.get(task)) after.get(prerequisite).push(task);
  }
  return { before, after };
});

export function scopeOf(focus, matching, critical, hideFinished, causes, cycles) {
  const { before, after } = edges(plan.version);
  const isDeadEnd = (task) => ["cancelled", "deferred"].includes(task.status) && !after.get(task).every(isFinished);
  const isWanted = (task) => task === focus || !(hideFinished && isFinished(task)) || isDeadEnd(task);
  const around = (task) => [...before.get(task), ...after.get(task)].filter(isWanted);
  const wanted = plan.tasks.filter(isWanted);
  const isPartial = Boolean(focus) || wanted.length > MOST_TASKS;
  let shown = new Set(wanted);
  if (focus) shown = spread([focus], isWanted, [before, after], Infinity, pathsTo(causes, focus, before));
  else if (isPartial && matching) shown = spread([...matching].filter(isWanted), isWanted, [before, after], 1);
  else if (isPartial) {
    const stuck = [[...topsOf(cycles.flatMap(({ path }) => path))], plan.tasks.filter(isDeadEnd)];
    shown = spread(whatMattersNow(stuck, critical).filter(isWanted), isWanted, [after, before]);
    for (const task of wanted) if (shown.size < MOST_TASKS) shown.add(task);
  }
  const tasks = plan.tasks.filter((task) => shown.has(task));
  return {
    tasks,
    isPartial,
    start: focus ?? [...(matching ?? critical)].find((task) => shown.has(task)),
    edges: tasks.flatMap((task) =>
      before
        .get(task)
        .filter((each) => shown.has(each))
        .map((each) => [each, task]),
    ),
    hiddenNeighbours: new Map(
      tasks.map((task) => [task, around(task).filter((each) => !shown.has(each)).length || null]),
    ),
    critical,
    isDeadEnd,
    near: matching && new Set(tasks.filter((task) => matching.has(task)).flatMap(around)),
  };
}

/** Give the tasks on the shortest way to each root cause. Causes come first, led by those that no agent can end. */
function pathsTo(causes, focus, before) {
  const cameFrom = new Map([[focus, null]]);
  for (const task of cameFrom.keys()) {
    for (const each of before.get(task)) if (!isDone(each) && !cameFrom.has(each)) cameFrom.set(each, task);
  }
  const sorted = (causes?.causes ?? []).toSorted((a, b) => needsPerson(b) - needsPerson(a));
  const roots = [...topsOf(sorted.map(({ id }) => id))].slice(0, MOST_SEEDS);
  const found = [...roots];
  for (const root of roots) for (let task = root; task; task = cameFrom.get(task)) found.push(task);
  return found;
}

function whatMattersNow(stuck, critical) {
  const claimed = [...new Set(plan.claimed.map(({ top }) => top))];
  return [...stuck, [...critical], claimed, plan.tasks.filter(isReady)].flatMap((tasks) => tasks.slice(0, MOST_SEEDS));
}

/** Add tasks one step further from the seeds at a time, keeping to each direction, until the picture is full.
 * `first` is drawn before any of that, and lies in the first direction. */
function spread(seeds, isWanted, directions, mostSteps = Infinity, first = []) {
  const shown = new Set([...new Set([...seeds, ...first])].slice(0, MOST_TASKS));
  let fronts = directions.map((_, index) => (index ? seeds.slice(0, MOST_TASKS) : [...shown]));
  for (let step = 0; step < mostSteps && fronts.some((front) => front.length); step += 1) {
    // Each direction may take only its share of the room, so that a thousand prerequisites leave some for a dependent.
    const share = Math.ceil((MOST_TASKS - shown.size) / fronts.filter((front) => front.length).length);
    fronts = fronts.map((front, index) => {
      const reached = new Set(front.flatMap((task) => directions[index].get(task)));
      const unseen = [...reached].filter((task) => isWanted(task) && !shown.has(task));
      const added = unseen.slice(0, Math.min(share, MOST_TASKS - shown.size));
      for (const task of added) shown.add(task);
      return added.length && added.length < unseen.length ? [...front, ...added] : added;
    });
  }
  return shown;
}
