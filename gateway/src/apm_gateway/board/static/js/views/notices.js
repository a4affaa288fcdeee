// What is shown when there is no plan to show, or something is wrong with it.

import { account, isTeam, readOnlyNotice } from "../account.js";
import { select } from "../actions.js";
import { SERVER } from "../api.js";
import { h } from "../h.js";
import { startNewTask } from "../drafts.js";
import { whyNoneIsReady } from "../lookups.js";
import { plan, withId } from "../plan.js";
import { state, update } from "../state.js";
import { icon } from "./icons.js";
import { inboxCount } from "./inbox.js";
import { notice, remedyButton, titleOf } from "./parts.js";
import { signInForm } from "./sign-in.js";

export function emptyPlan() {
  const way = (text, command) => h("li", null, h("span", null, text), h("code", null, command));
  return notice(
    "graph",
    "No tasks yet",
    h("p", null, "Tasks appear here as soon as you or an agent adds them."),
    h(
      "ul.ways",
      null,
      way("Turn requirements into a plan", "agentpm plan requirements.md"),
      way("Bring a Task Master, Beads or Backlog.md project", "agentpm import PATH"),
      way("Or tell your coding agent", "Plan this project with AgentPM"),
    ),
    account.mayWrite && h("button.primary", { onclick: startNewTask }, icon("plus"), "Add a task"),
  );
}

export function unreadable({ code, message }) {
  return notice(
    "warning",
    code === "UNAVAILABLE" ? "The plan can't be reached" : "The plan can't be read",
    h("p.error", { role: "alert" }, message),
    h("p", null, "Nothing was changed. The board comes back by itself once this is mended."),
  );
}

export function locked() {
  if (isTeam) return signInForm();
  const advice = ["Open the address that ", h("code", null, "agentpm board"), " printed. Its key is new on every run."];
  return notice("waiting", "This page needs the board's key", h("p", null, advice));
}

export function idle() {
  const why = !plan.ready.size && whyNoneIsReady();
  if (!why?.cause || why.reason === "ALL_DONE") return null;
  return h(
    "div.idle",
    { role: "status" },
    icon("waiting"),
    h("p", null, h("b", null, "Nothing is ready. "), withLinks(why)),
    inboxCount() > 0 && h("button", { onclick: () => update({ view: "inbox" }) }, "Open the inbox"),
  );
}

/** Bare, the ids in a cause such as "In review: 3." would read as counts. */
function withLinks({ cause, taskIds }) {
  const link = (id) => {
    const task = withId(id);
    return task ? h("button.inline", { title: titleOf(task), onclick: () => select(task) }, `#${id}`) : `#${id}`;
  };
  return cause.split(/(?<=[:,] )(\d+(?:\.\d+)*)/).map((part) => (taskIds.includes(part) ? link(part) : part));
}

export function banners() {
  const lost = `${SERVER} does not answer, so what you see may be out of date. Check that it is running.`;
  const live = state.connection === "live" && !state.problem ? plan.warnings : [];
  const isReadOnly = !account.mayWrite && state.connection !== "locked";
  const warnings = state.connection === "lost" ? [{ message: lost, buttons: [] }] : live;
  return h(
    "div.banners",
    { role: "alert" },
    isReadOnly && h("p.read-only", null, h("b", null, "Read-only."), readOnlyNotice()),
    warnings.map(({ message, buttons }) => h("p", null, icon("warning"), message, buttons.map(remedyButton))),
  );
}
