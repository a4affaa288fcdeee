// Who holds what, and for how long.

import { select } from "../actions.js";
import { h } from "../h.js";
import { number } from "../format.js";
import { plan } from "../plan.js";
import { filter } from "../state.js";
import { avatar, lease, titleOf } from "./parts.js";

const MOST_SHOWN = 24;

export function agents() {
  if (!plan.claimed.length) return null;
  const more = plan.claimed.length - MOST_SHOWN;
  return h(
    "section.agents",
    { "aria-label": "Agents at work" },
    plan.claimed.slice(0, MOST_SHOWN).map(agent),
    more > 0 && h("button.quiet", { onclick: () => filter({ only: "claimed" }) }, `${number(more)} more`),
  );
}

function agent(task) {
  return h(
    "button.agent",
    { key: task.uid, onclick: () => select(task) },
    avatar(task.claim.agent),
    h("bdi.name", null, task.claim.agent),
    lease(task.claim),
    h("span.work", null, h("span.id", null, `#${task.id} `), h("bdi", null, titleOf(task))),
  );
}
