// Everything that waits for a person, each with the way to settle it.

import { change, select } from "../actions.js";
import { number } from "../format.js";
import { h } from "../h.js";
import { askPlaneAgain, inboxItems, syncConflicts } from "../lookups.js";
import { withId } from "../plan.js";
import { state, update } from "../state.js";
import { composer } from "./composer.js";
import { forWriters, notice, prose, remedyButton, sheet, taskLink } from "./parts.js";

const KINDS = {
  question: "Question",
  parked: "Parked",
  review: "To review",
  landing: "To merge",
  expired: "Lease over",
  cancelled: "Cancelled, but needed",
  deferred: "Deferred, but needed",
  "open-question": "Open in the document",
  changed: "Requirement changed",
  rewind: "Rewind",
  damage: "Damage",
};

export const inboxCount = () => (inboxItems().value?.total ?? 0) + (syncConflicts().value?.length ?? 0);

let order = new Map();

/** Buttons must not move under the pointer, so while it is on the list new items go to the end. */
function steady(items) {
  const keyOf = ({ kind, id }) => `${kind} ${id}`;
  const known = document.querySelector(".inbox:hover") ? order : new Map();
  const place = (each) => known.get(keyOf(each)) ?? known.size;
  const sorted = items.toSorted((a, b) => place(a) - place(b));
  order = new Map(sorted.map((each, index) => [keyOf(each), index]));
  return sorted;
}

export function inbox() {
  const [{ value, error }, conflicts] = [inboxItems(), syncConflicts()];
  if (!value && !error) return null;
  const failures = [error?.code !== "PLAN_NOT_FOUND" && error, conflicts.error].filter(Boolean);
  if (!inboxCount() && !failures.length) {
    const text = "Questions, work to review and anything else that only a person can settle will be here.";
    return notice("inbox", "Nothing waits for you", h("p", null, text));
  }
  const items = steady(value?.items ?? []);
  return sheet(
    "inbox",
    h("h2", null, "Inbox", h("span.count", null, `${number(inboxCount())} waiting`)),
    failures.map(({ message }) => h("p.error", { role: "alert" }, message)),
    items.map(item),
    conflicts.value?.map(conflict),
    value?.total > items.length && h("p.none", null, `and ${number(value.total - items.length)} more`),
  );
}

function entry({ kind, id, title }, label, ...body) {
  const props = { key: `${label} ${id}`, "aria-label": `${label} ${id}`.trim(), "data-kind": kind };
  const link = kind !== "rewind" && withId(id) ? taskLink(id) : title && h("bdi.name", null, `${id} ${title}`);
  return h("article.item", props, h("header", null, h("span.kind", null, label), link), body);
}

function item({ kind, id, title, message, prose: elements, buttons }) {
  const isWork = kind === "review" || kind === "landing";
  const look = isWork && h("button.primary", { onclick: () => select(withId(id)) }, "See the work");
  const ways = buttons.some(({ action }) => action === "answer")
    ? answerBox(id, kind)
    : (look || buttons.length > 0) && h("footer", null, look, buttons.map(remedyButton));
  return entry(
    { kind, id, title },
    KINDS[kind] ?? kind,
    h("div.said", { dir: "auto" }, elements ? prose(elements) : message),
    ways,
  );
}

export function answerBox(id, kind) {
  const answer = (text) => change(`Answered ${withId(id) ? `#${id}` : "the question"}`, "answer", { id, text });
  const name = `answer ${id}`;
  const onclick = async () => {
    const text = state.texts[name]?.trim() || "Try again.";
    if (await change(`#${id} will be tried again`, "answer", { id, text }))
      update({ texts: { ...state.texts, [name]: "" } });
  };
  const retry = kind === "parked" && h("button", { type: "button", onclick }, "Retry");
  return composer(name, "Your answer", "Answer", answer, { others: retry });
}

function conflict({ id, key, field, local, plane }) {
  const side = (name, keep, value) => {
    const onclick = () => change(`Kept ${name}'s ${field}`, "sync resolve", { id, field, keep }).then(askPlaneAgain);
    const keeping = forWriters(h("button", { onclick }, `Keep ${name}'s`));
    return h("div", null, h("p.said", { dir: "auto" }, value || "(empty)"), keeping);
  };
  const sides = h("div.sides", null, side("the plan", "local", local), side("Plane", "plane", plane));
  return entry(
    { kind: "conflict", id },
    `Conflict in the ${field}`,
    h("p.none", null, `It was changed here and in ${key}.`),
    sides,
  );
}
