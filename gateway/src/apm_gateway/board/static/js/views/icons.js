// Line drawings on a grid of 16.

import { h } from "../h.js";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";
const STROKES = {
  board: "M2.5 3h3v10h-3zM6.5 3h3v6h-3zM10.5 3h3v8h-3z",
  graph: "M1.5 6.5h4v3h-4zM10.5 2.5h4v3h-4zM10.5 10.5h4v3h-4zM5.5 8C9 8 7 4 10.5 4M5.5 8C9 8 7 12 10.5 12",
  requirements: `${RING}M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z`,
  activity: "M1.5 8h3l2-5 3 10 2-5h3",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  runs: "M2 3h12v10H2zM4.5 6.2 6.5 8l-2 1.8M8.5 10h3",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H9",
  stop: "M4 4h8v8H4z",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  close: "M4 4l8 8M12 4l-8 8",
  edit: "M3 13l.7-3.2L11 2.5 13.5 5l-7.3 7.3z",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  link: "M9 3h4v4M13 3 7.5 8.5M11.5 9.5V13H3V4.5h3.5",
  sun:
    "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1" +
    "M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2M8 9.7v1.1",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01M5.5 9.5h5",
  ready: "M5 3.5v9L12.5 8z",
  critical: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z",
  waiting: "M4 7.5h8v6H4zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  subtasks: "M4 2.5V10a1.5 1.5 0 0 0 1.5 1.5H13M4 6h9",
  agent: "M3 5.5h10v7.5H3zM8 5.5v-3M6 9v.6M10 9v.6",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
  high: "M4 8l4-4 4 4M4 12.5l4-4 4 4",
  medium: "M4 6.2h8M4 9.8h8",
  low: "M4 6l4 4 4-4",
  pending: RING,
  "in-progress": RING,
  review: RING,
  done: `${RING}M5.5 8.2l1.8 1.8 3.2-3.7`,
  deferred: `${RING}M6.5 6v4M9.5 6v4`,
  cancelled: `${RING}M6 6l4 4M10 6l-4 4`,
};
const FILLS = { "in-progress": "M8 4.3a3.7 3.7 0 0 1 0 7.4z", review: "M8 4.3A3.7 3.7 0 1 1 4.3 8H8z" };

export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": true, "data-icon": name },
    h("path", { d: STROKES[name] }),
    FILLS[name] && h("path.filled", { d: FILLS[name] }),
  );
}
