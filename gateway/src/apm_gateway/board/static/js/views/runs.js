// What the agents of `agentpm run` are doing, what waits to land, and what came of earlier attempts.

import { ask, reporting, tell } from "../actions.js";
import { write } from "../api.js";
import { capitalised, counted, dollars, duration, number } from "../format.js";
import { h } from "../h.js";
import { outputOf, runs as runsHere } from "../lookups.js";
import { withUid } from "../plan.js";
import { state, update } from "../state.js";
import { icon } from "./icons.js";
import { inboxCount } from "./inbox.js";
import { avatar, moment, notice, section, sheet, taskLink } from "./parts.js";

const MOST_EARLIER = 100;
const PHASES = { setup: "Setting up", agent: "Working", check: "Checking", review: "In review", landing: "Landing" };
const STATES = { running: "Running", finished: "Finished", killed: "Killed" };

export function runs() {
  const { value, error } = runsHere();
  if (error && !value) return notice("warning", "No runs to show", h("p", null, error.message));
  if (!value) return null;
  if (!value.runs.length) {
    const how = [h("code", null, "agentpm run"), " has agents work through the plan. You can watch them here."];
    return notice("runs", "No runs yet", h("p", null, how));
  }
  return sheet("runs", value.runs.map(run));
}

const lastSeen = ({ startTime, endTime }) => Date.parse(endTime ?? startTime);

function run({ id, state: standing, startTime, options, attempts, landed, cost, pauses, summary }) {
  const open = attempts.filter(({ outcome }) => !outcome);
  const groups = {
    "At work": open.filter(({ phase }) => phase !== "landing"),
    "Landing queue": open.filter(({ phase }) => phase === "landing"),
    "Earlier attempts": attempts.filter(({ outcome }) => outcome).sort((a, b) => lastSeen(b) - lastSeen(a)),
  };
  const ids = new Set(landed.map((task) => task.id));
  const facts = [`into ${options.into}`, `${counted(ids.size, "task")} landed`, dollars(cost)].filter(Boolean);
  const list = (group) =>
    h(
      "ul",
      null,
      group.slice(0, MOST_EARLIER).map((each) => attempt(id, each)),
    );
  return h(
    "article.run",
    { key: id, "aria-label": `Run ${id}`, class: standing },
    h(
      "h2",
      null,
      STATES[standing],
      h("span.count", null, facts.join(" · ")),
      h("span.count", null, "Started ", moment(startTime)),
    ),
    summary?.text && h("p.said", null, summary.text),
    standing === "running" &&
      pauses.map(({ client, endTime }) =>
        h(
          "p.error",
          null,
          `${client} has met a usage limit or an outage, and goes on at ${new Date(endTime).toLocaleTimeString()}.`,
        ),
      ),
    standing === "running" && !open.length && !pauses.length && resting(),
    Object.entries(groups).map(
      ([title, group]) => group.length > 0 && section(title, number(group.length), list(group)),
    ),
  );
}

function resting() {
  const toInbox = inboxCount() > 0 && h("button", { onclick: () => update({ view: "inbox" }) }, "Open the inbox");
  return h("div.resting", null, "No agent is at work. One starts as soon as there is a task for it.", toInbox);
}

function attempt(runId, each) {
  const { index, taskId, taskUid, agent, phase, step, startTime, endTime, cost, outcome, detail } = each;
  const isOpen = state.openAttempt?.runId === runId && state.openAttempt.index === index;
  const toggle = () => update({ openAttempt: isOpen ? null : { runId, index } });
  const end = endTime ? Date.parse(endTime) : !outcome && Date.now();
  const facts = [
    each.number > 1 && `attempt ${each.number}`,
    end && duration((end - Date.parse(startTime)) / 1000),
    dollars(cost),
  ];
  return h(
    "li.attempt",
    { key: index, "aria-label": `Attempt at #${taskId}` },
    avatar(agent),
    h("div.what", null, withUid(taskUid) ? taskLink(withUid(taskUid).id) : `#${taskId} ${each.title}`),
    h(
      "p.step",
      null,
      h("b", { "data-outcome": outcome }, capitalised(outcome) || PHASES[phase]),
      outcome ? h("bdi.detail", { title: detail }, detail) : h("bdi.name", null, step),
    ),
    h("span.count", null, [agent, ...facts].filter(Boolean).join(" · "), endTime && [" · ", moment(endTime)]),
    h(
      "div.verdicts",
      null,
      h("button", { "aria-pressed": isOpen, onclick: toggle }, "Output"),
      !outcome && phase !== "landing" && h("button", { onclick: () => stop(runId, each) }, icon("stop"), "Stop"),
    ),
    isOpen && output(outputOf(state.openAttempt, Boolean(outcome))),
  );
}

function output({ value, error }) {
  if (!value) return error && h("p.error", { role: "alert" }, error.message);
  const text = (value.isCut ? "… (agentpm logs has the start)\n" : "") + value.text;
  return h("div.output", { role: "log", tabindex: 0 }, h("pre", null, text));
}

const stop = reporting(async (runId, { index, taskId, agent }) => {
  const text = `What ${agent} has done so far stays on its branch, and the task waits in the inbox.`;
  if (!(await ask(`Stop the agent on #${taskId}?`, text, "Stop it"))) return;
  const { wasRunning } = await write("stop-agent", { runId, index });
  tell(wasRunning ? `Stopping the agent on #${taskId}` : "That agent had already ended");
});
