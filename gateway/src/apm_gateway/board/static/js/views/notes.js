// A note of a task, of any kind.

import { h } from "../h.js";
import { avatar, moment, prose } from "./parts.js";

const NOTE_VERBS = {
  note: "noted",
  release: "released it",
  completion: "completed it",
  question: "asked",
  parked: "parked it",
  answer: "answered",
  approval: "approved it",
  reopening: "reopened it",
};
const CHECKS = { passed: "The check passed", "not-run": "No check ran", overridden: "The check was overridden" };

export function note({ kind, at, author, text, commit, branch, evidence, check }) {
  return h(
    "article.note",
    null,
    h("header", null, avatar(author), h("bdi.name", null, author || "Someone"), NOTE_VERBS[kind], moment(at)),
    prose(text),
    commit &&
      h(
        "p.proof",
        null,
        "Commit ",
        h("code", { title: commit }, commit.slice(0, 10)),
        branch && [" on ", h("code", null, branch)],
      ),
    evidence && h("p.proof", null, "Reported evidence: ", evidence),
    check &&
      h(
        "p.proof.check",
        { class: check.outcome },
        h("strong", null, CHECKS[check.outcome]),
        check.detail && `: ${check.detail}`,
      ),
  );
}
