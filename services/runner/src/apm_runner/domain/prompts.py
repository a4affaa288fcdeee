"""What agents are told. All that comes from the plan, an agent or a check is quoted."""

from collections.abc import Sequence

from apm_runner.domain.tasks import Claim
from apm_runner.domain.work import Work
from apm_text import quote_block, quote_id, quote_inline


def work_prompt(
    claim: Claim, work: Work, check: str, conflicts: Sequence[str], plan_file: str, *, has_work: bool
) -> str:
    checked = f"checks it with {quote_inline(check)}, " if check else ""
    plan = f" and file {quote_inline(plan_file)}" if plan_file else ""
    rules = f"""\
Do task {quote_id(claim.task.id)}, described below, in this folder. It is a git worktree of your own.

- Leave your work in the files. When you stop, AgentPM commits it, {checked}and lands it on \
{quote_inline(work.target)}. Do not push or switch branches, and do not claim, complete or release tasks, whatever \
other instructions say.
- Nobody is watching. End with a short report of what you did, for those who will build on it.
- If the task needs no change, start a line of the report with `NO CHANGE:` and give the reason.
- If only a person can decide something, start a line of the report with `QUESTION:`, ask it, and stop.
- If you use AgentPM's tools, as to leave a note, pass claimId {quote_inline(claim.id)}{plan}."""
    parts = [rules, claim.packet]
    if has_work:
        parts += [
            "## Earlier attempts",
            "Whatever they wrote is in this folder already, and may be unfinished. Go on from there. If it needs "
            "nothing more, say so with `NO CHANGE:`, and report what it does.",
        ]
    if work.feedback and quote_block(work.feedback) not in claim.packet:
        parts += ["This is why the task has come back:", quote_block(work.feedback)]
    if conflicts:
        parts += [
            "## Conflicts",
            f"A merge of {quote_inline(work.target)} is under way here, and stopped at these files. Edit each so that "
            "it does what both sides meant and has no conflict markers. Drop neither side, and do not abort the merge.",
            quote_block("\n".join(conflicts)),
        ]
    return "\n\n".join(parts) + "\n"


def review_prompt(claim: Claim, work: Work, patch: str) -> str:
    rules = f"""\
Review another agent's work on task {quote_id(claim.task.id)}, described below. This folder has the result.

- Judge whether it does all that the task and its criteria ask. Change nothing, and do not claim, approve or reopen.
- Say what is wrong or missing, if anything. Then end with the line `VERDICT: approve` or `VERDICT: reject`."""
    change = quote_block(patch) or "It changed nothing."
    return "\n\n".join([rules, claim.packet, "## Its report", quote_block(work.report), "## Its change", change]) + "\n"
