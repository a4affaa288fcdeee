// A column for each status. Only the cards in sight exist, so a long column costs no more than a short one.

import { account } from "../account.js";
import { inTurn, select, setStatus } from "../actions.js";
import { h } from "../h.js";
import { isFiltering, isSearching, matchingTasks } from "../filters.js";
import { number } from "../format.js";
import { isReady, PRIORITIES, STATUSES, withId, withUid } from "../plan.js";
import { drawNow, remembering, state, update } from "../state.js";
import { cardClasses, cardContent } from "./card.js";
import { icon } from "./icons.js";

const ORDER = Object.keys(STATUSES);
const RANKS = Object.keys(PRIORITIES);
const PITCH = { open: 112, closed: 84 }; // a card and the gap below it, in pixels
const SPARE_CARDS = 3;
const FOLLOW_MS = 3000;

const scrolled = {};
let dragged = null;
let dropTarget = null;
let followed = null; // a card that was moved by keyboard, which takes the focus with it when it arrives

let shownFor = null; // the filters, and the first column with a match, when it was last brought into sight

const pitchOf = (status) => (["done", "cancelled"].includes(status) ? PITCH.closed : PITCH.open);

const grouped = remembering((tasks) => {
  const groups = Object.fromEntries(ORDER.map((status) => [status, []]));
  for (const task of tasks) groups[task.status].push(task);
  const rank = (task) => RANKS.indexOf(task.priority);
  groups.pending.sort((a, b) => isReady(b) - isReady(a) || rank(a) - rank(b));
  groups.done.reverse().sort((a, b) => b.movedAt - a.movedAt);
  return groups;
});

export function columns() {
  const groups = grouped(matchingTasks());
  const sought = JSON.stringify([state.filters, isFiltering() && ORDER.find((status) => groups[status].length)]);
  if (shownFor && sought !== shownFor) queueMicrotask(showMatches);
  shownFor = sought;
  if (withId(state.revealed)) queueMicrotask(revealNewTask);
  const all = ORDER.map((status) => column(status, groups[status]));
  if (followed) queueMicrotask(follow);
  return h("div.columns", { key: "columns", onkeydown: onArrow }, all.slice(0, 4), h("div.aside", null, all.slice(4)));
}

function showMatches() {
  for (const list of document.querySelectorAll(".cards")) list.scrollTop = scrolled[list.dataset.status] = 0;
  document.querySelector(".column:has(.card)")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  update();
}

function revealNewTask() {
  const task = withId(state.revealed);
  const index = task ? grouped(matchingTasks())[task.status].indexOf(task) : -1;
  update({ revealed: null });
  if (index >= 0) scrollTo(task.status, index).scrollIntoView({ block: "nearest", inline: "nearest" });
}

function column(status, tasks) {
  const pitch = pitchOf(status);
  const count = Math.ceil(innerHeight / pitch) + 2 * SPARE_CARDS;
  const top = Math.min(Math.floor((scrolled[status] ?? 0) / pitch), tasks.length - 1);
  const first = Math.max(Math.min(top - SPARE_CARDS, tasks.length - count), 0);
  const cards = tasks.slice(first, first + count).map((task, offset) => {
    const index = first + offset;
    const place = { "aria-posinset": index + 1, "aria-setsize": tasks.length };
    const style = `top: ${index * pitch}px; height: ${pitch}px`;
    return h("li", { key: task.uid, style, ...place }, card(task, index === top));
  });
  const onscroll = (event) => {
    scrolled[status] = event.target.scrollTop;
    if (Math.floor(scrolled[status] / pitch) !== top) update();
  };
  return h(
    "section.column",
    { key: status, class: dropTarget === status && "target", "aria-label": STATUSES[status], ...dropping(status) },
    h("h2", null, icon(status), STATUSES[status], h("span.count", null, number(tasks.length))),
    h(
      "div.cards",
      { onscroll, tabindex: -1, "data-status": status, ref: restoreScroll },
      h("ul", { style: `height: ${tasks.length * pitch}px` }, cards),
      !tasks.length && h("p.none", null, isSearching() ? "Searching…" : isFiltering() ? "No matches" : "No tasks"),
    ),
  );
}

function restoreScroll(list) {
  if (list) list.scrollTop = scrolled[list.dataset.status] ?? 0;
}

function card(task, isTabStop) {
  const props = {
    class: cardClasses(task),
    role: "button",
    "data-uid": task.uid,
    tabindex: isTabStop ? 0 : -1,
    draggable: account.mayWrite,
    onclick: () => select(task),
    ondragstart: (event) => {
      dragged = task;
      event.dataTransfer.setData("text/plain", `#${task.id}`);
    },
    ondragend: endDrag,
  };
  return h("div.card", props, cardContent(task));
}

function dropping(status) {
  return {
    ondragover: (event) => {
      if (!dragged) return;
      event.preventDefault();
      dropTarget = status;
      update();
    },
    ondrop: (event) => {
      event.preventDefault();
      if (dragged) setStatus(dragged, status);
      endDrag();
    },
  };
}

function endDrag() {
  dragged = dropTarget = null;
  update();
}

function onArrow(event) {
  const task = withUid(event.target.dataset.uid);
  if (!task || event.altKey || event.ctrlKey || event.metaKey) return;
  const groups = grouped(matchingTasks());
  const [tasks, here] = [groups[task.status], ORDER.indexOf(task.status)];
  const index = tasks.indexOf(task);
  const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const along = { ArrowUp: -1, ArrowDown: 1, PageUp: -5, PageDown: 5, Home: -Infinity, End: Infinity }[event.key];
  if (event.key === "Enter" || event.key === " ") select(task);
  else if (along) focusCard(task.status, index + along);
  else if (!across) return;
  else if (event.shiftKey) inTurn(task, (now) => move(now, ORDER[ORDER.indexOf(now.status) + across]));
  else {
    const beyond = across > 0 ? ORDER.slice(here + 1) : ORDER.slice(0, here).reverse();
    const status = beyond.find((each) => groups[each].length);
    const height = index * pitchOf(task.status) - (scrolled[task.status] ?? 0);
    if (status) focusCard(status, Math.round(((scrolled[status] ?? 0) + height) / pitchOf(status)));
  }
  event.preventDefault();
}

function focusCard(status, wanted) {
  const tasks = grouped(matchingTasks())[status];
  const index = Math.max(0, Math.min(wanted, tasks.length - 1));
  scrollTo(status, index)
    .querySelector(`[data-uid="${CSS.escape(tasks[index].uid)}"]`)
    .focus();
}

/** Give the column's list, drawn with that card in sight. */
function scrollTo(status, index) {
  const list = document.querySelector(`.cards[data-status="${status}"]`);
  const [top, bottom] = [index * pitchOf(status), (index + 1) * pitchOf(status)];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, bottom - list.clientHeight));
  scrolled[status] = list.scrollTop;
  drawNow();
  return list;
}

async function move(task, status) {
  const moved = status && (await setStatus(task, status));
  if (moved) followed = { uid: task.uid, status, until: Date.now() + FOLLOW_MS };
  update();
  return moved;
}

function follow() {
  if (!followed) return;
  const { uid, status, until } = followed;
  const index = grouped(matchingTasks())[status].findIndex((task) => task.uid === uid);
  if (index >= 0 || Date.now() > until) followed = null;
  if (index >= 0 && document.activeElement === document.body) focusCard(status, index);
}
