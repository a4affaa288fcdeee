// Everything that waits for a person, each with the way to settle it.

import { change, select } from "../actions.js";
import { number } from "../format.js";
import { h } from "../h.js";
import { askPlaneAgain, inboxItems, syncConflicts } from "../lookups.js";
import { withId } from "../plan.js";
import { composer } from "./composer.js";
import { notice, prose, remedyButton, sheet, taskLink } from "./parts.js";

const KINDS = {
  question: "Question",
  parked: "Parked",
  review: "To review",
  landing: "To merge",
  expired: "Lease over",
  cancelled: "Cancelled, but needed",
  deferred: "Deferred, but needed",
  rewind: "Rewind",
  damage: "Damage",
};

export const inboxCount = () => (inboxItems().value?.total ?? 0) + (syncConflicts().value?.length ?? 0);

export function inbox() {
  const [{ value, error }, conflicts] = [inboxItems(), syncConflicts()];
  if (!value && !error) return null;
  const failures = [error?.code !== "PLAN_NOT_FOUND" && error, conflicts.error].filter(Boolean);
  if (!inboxCount() && !failures.length) {
    const text = "Questions, work to review and anything else that only a person can settle will be here.";
    return notice("inbox", "Nothing waits for you", h("p", null, text));
  }
  const items = value?.items ?? [];
  return sheet(
    "inbox",
    h("h2", null, "Inbox", h("span.count", null, `${number(inboxCount())} waiting`)),
    failures.map(({ message }) => h("p.error", { role: "alert" }, message)),
    items.map(item),
    conflicts.value?.map(conflict),
    value?.total > items.length && h("p.none", null, `and ${number(value.total - items.length)} more`),
  );
}

function entry(kind, label, id, ...body) {
  const props = { key: `${label} ${id}`, "aria-label": `${label} ${id}`.trim(), "data-kind": kind };
  const link = kind !== "rewind" && withId(id) && taskLink(id);
  return h("article.item", props, h("header", null, h("span.kind", null, label), link), body);
}

function item({ kind, id, message, prose: elements, buttons }) {
  const isWork = kind === "review" || kind === "landing";
  const look = isWork && h("button.primary", { onclick: () => select(withId(id)) }, "See the work");
  const ways = buttons.some(({ action }) => action === "answer")
    ? answerBox(id, kind)
    : (look || buttons.length > 0) && h("footer", null, look, buttons.map(remedyButton));
  return entry(kind, KINDS[kind] ?? kind, id, h("div.said", { dir: "auto" }, elements ? prose(elements) : message), ways);
}

export function answerBox(id, kind) {
  const answer = (text) => change(`Answered ${withId(id) ? `#${id}` : "the question"}`, "answer", { id, text });
  const retry = h("button", { type: "button", onclick: () => answer("Try again.") }, "Retry");
  return composer(`answer ${id}`, "Your answer", "Answer", answer, { others: kind === "parked" && retry });
}

function conflict({ id, key, field, local, plane }) {
  const side = (name, keep, value) => {
    const onclick = () => change(`Kept ${name}'s ${field}`, "sync resolve", { id, field, keep }).then(askPlaneAgain);
    return h("div", null, h("p.said", { dir: "auto" }, value || "(empty)"), h("button", { onclick }, `Keep ${name}'s`));
  };
  const sides = h("div.sides", null, side("the plan", "local", local), side("Plane", "plane", plane));
  return entry("conflict", `Conflict in the ${field}`, id, h("p.none", null, `It was changed here and in ${key}.`), sides);
}
