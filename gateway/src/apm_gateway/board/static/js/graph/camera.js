// Panning and zooming.

import { NODE } from "./layout.js";

const [LEAST, LEGIBLE, MOST] = [0.08, 0.72, 1.6];
const MARGIN = 24;
const LEGEND = 48; // pixels at the bottom that the legend covers

let view = { x: 0, y: 0, scale: 1 };

const viewport = () => document.querySelector(".viewport");
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function room() {
  return { width: viewport().clientWidth, height: viewport().clientHeight - LEGEND };
}

function moveTo(next) {
  view = { ...view, ...next };
  document.querySelector(".drawing")?.style.setProperty("transform", transform());
}

const transform = () => `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;

function fittingScale({ width, height }) {
  return clamp(Math.min((room().width - 2 * MARGIN) / width, (room().height - 2 * MARGIN) / height), LEAST, 1);
}

/** Along one axis: centre what fits, or else bring `wanted` to `share` of the way across, leaving no void. */
function offset(space, extent, wanted, share) {
  return extent <= space ? (space - extent) / 2 : clamp(space * share - wanted, space - extent - MARGIN, MARGIN);
}

function show(content, scale, { x, y } = { x: 0, y: 0 }) {
  moveTo({
    scale,
    x: offset(room().width, content.width * scale, (x + NODE.width / 2) * scale, 0.35),
    y: offset(room().height, content.height * scale, (y + NODE.height / 2) * scale, 0.5),
  });
}

function zoom(factor, x = room().width / 2, y = room().height / 2) {
  const scale = clamp(view.scale * factor, LEAST, MOST);
  moveTo({ scale, x: x - ((x - view.x) * scale) / view.scale, y: y - ((y - view.y) * scale) / view.scale });
}

export const camera = {
  content: null, // the layout being shown
  start: null, // its first task's place
  style: () => `transform: ${transform()}`,
  zoom,
  fit: () => camera.content && show(camera.content, fittingScale(camera.content)),
  /** Show everything if it can be read that way, and otherwise what is near `start`. */
  frame: (drawing) => drawing && show(camera.content, Math.max(fittingScale(camera.content), LEGIBLE), camera.start),
  reveal({ x, y }) {
    const within = (at, start, size, space) =>
      clamp(at, MARGIN - start * view.scale, space - MARGIN - (start + size) * view.scale);
    moveTo({ x: within(view.x, x, NODE.width, room().width), y: within(view.y, y, NODE.height, room().height) });
  },
  handlers: {
    onpointerdown(event) {
      if (!event.target.closest(".node")) event.currentTarget.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
      moveTo({ x: view.x + event.movementX, y: view.y + event.movementY });
    },
    onwheel(event) {
      event.preventDefault();
      const { left, top } = viewport().getBoundingClientRect();
      if (!event.ctrlKey && !event.metaKey) moveTo({ x: view.x - event.deltaX, y: view.y - event.deltaY });
      else zoom(Math.exp(-clamp(event.deltaY, -25, 25) / 100), event.clientX - left, event.clientY - top);
    },
  },
};
