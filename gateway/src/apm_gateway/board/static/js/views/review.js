// What a person needs to judge finished work: the report, the check and the diff.

import { isTeam } from "../account.js";
import { change, sendBack } from "../actions.js";
import { counted } from "../format.js";
import { h } from "../h.js";
import { awaitedBy, diffOf } from "../lookups.js";
import { note } from "./notes.js";
import { forWriters, section } from "./parts.js";

const MOST_FILES_OPEN = 5;
const LINES = { "+": "added", "-": "removed", "@": "place" };

/** A report is about the work as it stands only while the task is in review or done. */
export function latestReport(task, whole) {
  return ["review", "done"].includes(task.status) && whole?.notes.findLast(({ kind }) => kind === "completion");
}

export function review(task, whole) {
  const report = latestReport(task, whole);
  if (!report && task.status !== "review") return null;
  const landing = awaitedBy(task)?.kind !== "review" && awaitedBy(task);
  const approve = () => change(`Approved #${task.id}`, "approve", { id: task.uid });
  const verdicts = [
    task.status === "review" && !landing && h("button.primary", { onclick: approve }, "Approve"),
    h("button", { onclick: () => sendBack(task) }, "Send back"),
  ];
  return section(task.status === "review" ? "Review" : "Result", null, [
    report ? note(report) : whole && h("p.none", null, "It has no report."),
    landing && h("p.proof", null, landing.message),
    forWriters(h("div.verdicts", null, verdicts)),
    report?.commit && diff(report, task.status === "review"),
  ]);
}

function diff(report, isOpen) {
  const elsewhere = ["To see the changes, run ", h("code", null, "agentpm board"), " in a clone that has the commit."];
  if (isTeam) return h("div.diff", null, h("p.none", null, elsewhere));
  const { value, error } = diffOf(report);
  if (!value) return error && h("p.error", { role: "alert" }, error.message);
  const { files } = value;
  if (!files) return h("p.none", null, "The commit is not where this board runs, so it can't show the changes.");
  const shown = files.map((each) => file(each, isOpen && files.length <= MOST_FILES_OPEN));
  return h("div.diff", null, h("p.none", null, `${counted(files.length, "file")} changed`), shown);
}

function file({ path, added, removed, hunks }, open) {
  const line = (text) => h("span", { class: LINES[text[0]] }, `${text}\n`);
  return h(
    "details",
    { key: path, open },
    h(
      "summary",
      null,
      h("bdi.name", null, path),
      h("span.added", null, `+${added}`),
      h("span.removed", null, `−${removed}`),
    ),
    hunks
      ? h("pre", { tabindex: 0 }, h("code", null, hunks.replace(/\n$/, "").split("\n").map(line)))
      : h("p.none", null, added || removed ? "It is too long to show here." : "It has no lines to show."),
  );
}
