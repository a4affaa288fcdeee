// Small pieces that several views share.

import { account } from "../account.js";
import { select } from "../actions.js";
import { h } from "../h.js";
import { ago, capitalised, dateAndTime, secondsLeft, shortened, timeLeft } from "../format.js";
import { STATUSES, withId } from "../plan.js";
import { press } from "../remedies.js";
import { icon } from "./icons.js";

const SOON_SECONDS = 300;

export const titleOf = (task) => shortened(task.title, 300) || "Untitled";

export function iconButton(name, label, onclick) {
  return h(
    "button.quiet.square",
    { key: label, type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

/** For a control that changes the plan. */
export const forWriters = (control) => account.mayWrite && control;

export function choice(label, options, value, choose, more) {
  return h(
    "select",
    { key: label, "aria-label": label, value, onchange: (event) => choose(event.target.value), ...more },
    options.map(([each, text]) => h("option", { key: each, value: each }, text)),
  );
}

/** A menu whose choice is written to the plan. Closed, it would choose at every key: Done, on the way to Deferred. */
export function writingChoice(label, options, value, choose) {
  function onkeydown(event) {
    const wouldChoose = /^(Arrow.*|Page.*|Home|End|\S)$/u.test(event.key) && !(event.ctrlKey || event.metaKey);
    if (!wouldChoose || !event.target.showPicker) return;
    event.preventDefault();
    event.target.showPicker();
  }
  return choice(label, options, value, choose, { onkeydown, disabled: !account.mayWrite });
}

export const tag = (kind, text) => h("span.tag", { key: kind, class: kind }, icon(kind), text);

export function avatar(name) {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0) * 137) % 360, 0);
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const initials = words.length > 1 ? [words[0], words.at(-1)].map((word) => [...word][0]) : [...words[0]].slice(0, 2);
  return h("span.avatar", { style: `--hue: ${hue}`, "aria-hidden": true }, initials.join("").toUpperCase());
}

export function lease(claim) {
  const seconds = secondsLeft(claim);
  const title = `Until ${dateAndTime(claim.expiresAt)}. After that, another agent may take the task.`;
  return h("span.lease", { class: seconds <= 0 ? "over" : seconds < SOON_SECONDS && "soon", title }, timeLeft(claim));
}

export function holder(claim) {
  return h("span.holder", null, avatar(claim.agent), h("bdi.name", null, claim.agent), lease(claim));
}

/** A bar of the tasks that are done, in review and in progress, from counts by status. */
export function progress(counts, total) {
  const parts = ["done", "review", "in-progress"].map((status) =>
    h("span", { key: status, "data-status": status, style: `width: ${(100 * (counts[status] ?? 0)) / (total || 1)}%` }),
  );
  const values = { "aria-valuenow": counts.done ?? 0, "aria-valuemax": total, "aria-label": "Tasks done" };
  return h("span.progress", { role: "progressbar", ...values }, parts);
}

export function taskLink(id) {
  const task = withId(id);
  if (!task)
    return h("span.task-link.missing", { key: id }, icon("warning"), h("span.id", null, `#${id}`), "No such task");
  return h(
    "button.task-link",
    { key: id, title: STATUSES[task.status], onclick: () => select(task) },
    icon(task.status),
    h("span.id", null, `#${id}`),
    h("bdi.name", null, titleOf(task)),
  );
}

export function outsideLink(href, ...children) {
  const isWeb = /^https?:\/\//i.test(href ?? "");
  return isWeb ? h("a", { href, target: "_blank", rel: "noopener noreferrer" }, children) : h("span", null, children);
}

/** Draw the tree of elements that the server made of some Markdown. */
export function prose(elements) {
  const draw = (each) => {
    if (typeof each === "string") return each;
    const children = each.children.map(draw);
    return each.tag === "a" ? outsideLink(each.href, children) : h(each.tag, { start: each.start }, children);
  };
  return h("div.prose", { dir: "auto" }, elements.map(draw));
}

export const moment = (at) => h("time", { datetime: at, title: dateAndTime(at) }, ago(at));

const OWN_LABELS = { answer: "Answer", approve: "Approve", reopen: "Send back" };

function labelOf({ action, purpose, arguments: { id, dependsOn } }) {
  return action === "undepend" ? `Stop #${id} waiting for #${dependsOn}` : (OWN_LABELS[action] ?? capitalised(purpose));
}

export const remedyButton = (remedy) =>
  (account.mayWrite || remedy.action === "validate") && h("button", { onclick: () => press(remedy) }, labelOf(remedy));

export function section(title, count, body) {
  const heading = h("h3", null, title, count && h("span.count", null, count));
  return h("section", { key: title, "aria-label": title }, heading, body);
}

export const sheet = (key, ...body) => h("div.sheet", { key }, h("div", { class: key }, body));

export function notice(symbol, title, ...body) {
  return h("div.notice", { key: title }, h("span.symbol", null, icon(symbol)), h("h2", null, title), body);
}
