// Asks the worker where things go, and only when the graph's shape has changed.

import { update } from "../state.js";

export const NODE = { width: 212, height: 52 };

let worker = null;
let asked = null; // the shape that was last sent
let busy = false;
let latest = null;

function startWorker() {
  const address = String(new URL("worker.js", import.meta.url));
  const policy = globalThis.trustedTypes?.createPolicy("layout-worker", { createScriptURL: () => address });
  worker = new Worker(policy?.createScriptURL("") ?? address, { type: "module" });
  worker.onmessage = worker.onerror = ({ data }) => {
    [latest, busy] = [data ?? null, false];
    update();
  };
}

/** Give the latest layout, which may be of the previous shape. `subject` names what the picture is of. */
export function layoutOf({ tasks, edges, critical }, subject) {
  const shape = JSON.stringify({
    subject,
    size: NODE,
    uids: tasks.map(({ uid }) => uid),
    edges: edges.map(([from, to]) => ({ from: from.uid, to: to.uid })),
  });
  if (shape !== asked && !busy) {
    if (!worker) startWorker();
    [asked, busy] = [shape, true];
    worker.postMessage({ ...JSON.parse(shape), critical: [...critical].map(({ uid }) => uid) });
  }
  return latest;
}
