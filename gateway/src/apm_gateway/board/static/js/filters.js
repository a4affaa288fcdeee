// Which tasks the search and the filters let through.

import { criticalPath, project, uidsContaining, uidsOfDocument } from "./lookups.js";
import { claimsIn, isReady, plan, topsOf } from "./plan.js";
import { remembering, state } from "./state.js";

export const NO_REQUIREMENT = "none";

export const isFiltering = () => Object.values(state.filters).some((value) => value.trim());

/** The page has only the titles, so until the server answers, more tasks may match. */
export function isSearching() {
  const text = state.filters.text.trim();
  return Boolean(text) && !text.startsWith("#") && !uidsContaining(text);
}

export function matchingTasks() {
  const { filters } = state;
  const text = filters.text.trim();
  return matching(
    filters,
    text && !text.startsWith("#") && uidsContaining(text),
    filters.only === "critical" && criticalPath(),
    filters.requirement && project(),
    filters.document && uidsOfDocument(filters.document),
    plan.version,
  );
}

const matching = remembering((filters, described, critical, coverage, ofDocument) => {
  const [text, label] = [folded(filters.text.trim()), folded(filters.label)];
  const serving = coverage && topsOf(idsServing(coverage, filters.requirement));
  const tests = [
    filters.only === "ready" && isReady,
    filters.only === "claimed" && ((task) => claimsIn(task).length > 0),
    critical && ((task) => critical.has(task)),
    filters.priority && ((task) => task.priority === filters.priority),
    filters.agent && ((task) => claimsIn(task).some(({ agent }) => agent === filters.agent)),
    filters.label && ((task) => [task, ...task.subtasks].some(({ labels }) => labels.map(folded).includes(label))),
    filters.document && ((task) => ofDocument?.has(task.uid)),
    serving && ((task) => serving.has(task)),
    text && anyOf(mentions(text), (task) => described && described.has(task.uid)),
  ].filter(Boolean);
  return plan.tasks.filter((task) => tests.every((test) => test(task)));
});

const anyOf = (first, second) => (task) => first(task) || second(task);

/** Without case or accents, which may also be encoded in two ways. */
export const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize();

function mentions(text) {
  const [id, words] = [text.replace(/^#/, ""), text.split(/\s+/)];
  const has = (task) =>
    task.id === id || words.every((word) => (task.foldedTitle ??= folded(task.title)).includes(word));
  return (task) => has(task) || task.subtasks.some(has);
}

function idsServing({ requirements, retired, untraced }, wanted) {
  if (wanted === NO_REQUIREMENT) return untraced;
  return [...requirements, ...retired].find(({ id }) => id === wanted)?.tasks ?? [];
}
