// Keeps the view, the filters and the open task in the address, so that a reload or a bookmark returns to them.

import { signIn } from "./api.js";
import { NO_FILTERS, state, update } from "./state.js";

export const VIEWS = {
  board: "Board",
  graph: "Graph",
  requirements: "Requirements",
  activity: "Activity",
  inbox: "Inbox",
  runs: "Runs",
};

let written = null;
let place = null; // the view and the open task, each change of which is a step for Back

/** Resolves to whether the address brought a key. */
export async function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  written = place = null;
  update({
    view: Object.hasOwn(VIEWS, given.get("view")) ? given.get("view") : "board",
    selected: given.has("task") ? { id: given.get("task") } : null,
    filters: Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, given.get(name) ?? ""])),
  });
  if (given.has("key")) await signIn(given.get("key"));
  return given.has("key");
}

export function writeAddress() {
  const values = { view: state.view === "board" ? "" : state.view, task: state.selected?.id, ...state.filters };
  const hash = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  const here = `${values.view} ${values.task}`;
  const method = place && here !== place ? "pushState" : "replaceState";
  if (hash !== written) history[method](null, "", hash ? `#${hash}` : location.pathname);
  [written, place] = [hash, here];
}
