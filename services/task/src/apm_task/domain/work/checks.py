"""What a completion says of the work: where it is, and whether the project's check vouches for it."""

from msgspec import Struct
from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Notice, listing, remedy
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, CheckOutcome, Note, Task, TaskType
from apm_task.domain.work.landing import Awaited, Unlanded, last_report
from apm_text import shorten


class Proof(Struct, frozen=True):
    """What the caller's side found in its checkout."""

    outcome: CheckOutcome | None = None
    detail: str = ""
    branch: str = ""
    uncommitted: tuple[str, ...] = ()  # paths
    due_seconds: int = 0  # a check has yet to run, and may take this long
    unlanded: bool = False
    target: str = ""  # the branch that it has yet to land on
    commit_assumed: bool = False  # it is only where a shared checkout stood
    last_made: str = ""  # as in a claim's origin


def refuse_uncommitted(task: Task, proof: Proof) -> None:
    if proof.uncommitted and proof.outcome is not CheckOutcome.OVERRIDDEN:
        files = [shorten(path, 120) for path in proof.uncommitted]
        message = (
            f"Task {task.id} is not finished, because this worktree has uncommitted changes: {listing(files, 10)}. "
            "Commit, remove or ignore them, then complete it again."
        )
        raise ApmError(Code.UNCOMMITTED_WORK, message, id=task.id, files=files[:50])


def has_no_work(plan: Plan, task: Task, commit: str, proof: Proof) -> bool:
    """Tell whether the worktree holds nothing that is this task's: a check passes there with the work left undone."""
    origin = claim.origin if (claim := plan.claim_on(task)) else None
    if not (origin and proof.last_made and origin.last_made == proof.last_made):
        return False
    if proof.outcome is CheckOutcome.OVERRIDDEN or any(last_report(each)[0] for each in task.subtasks):
        return False  # a person has decided, or the work was reported in parts
    reports = (last_report(other)[0] for other in (task, *plan.index(Unlanded).tasks()))
    return not proof.unlanded or any(report and report.commit == commit for report in reports)


def saying_no_work(completion: Note) -> Note:
    detail = filter(None, ("no commit was made for this task", completion.check_detail))
    return replace(completion, check_detail="; ".join(detail))


def no_work_notice(task: Task) -> Notice:
    message = f"No commit was made in this worktree since task {task.id} was claimed, and its report says so."
    return Notice("NOTHING_COMMITTED", message, (remedy("reopen", "add work that is missing", id=task.id, text=YOURS),))


def hold_for_check(plan: Plan, task: Task, claim_id: str, proof: Proof, now: float) -> None:
    """Take back a completion that proved acceptable, and keep others off the task while its check runs."""
    plan.rollback()
    if (claim := plan.claims.get(task.uid)) and claim.id == claim_id:
        plan.set_claim(task.uid, replace(claim, expires_at=max(claim.expires_at, now + proof.due_seconds + 30)))


def with_proof(completion: Note, proof: Proof) -> Note:
    check_text("branch", proof.branch)
    check_text("The reason or command", proof.detail)
    if proof.outcome is CheckOutcome.OVERRIDDEN and not proof.detail.strip():
        raise ApmError(Code.INVALID_ARGUMENT, "Overriding the check needs a reason. Give one.")
    outcome = proof.outcome or CheckOutcome.NOT_RUN
    if proof.unlanded:
        check_text("target", proof.target)
        if not completion.commit:
            raise ApmError(Code.INVALID_ARGUMENT, "Work that has yet to land needs its commit. Give that.")
        completion = replace(completion, awaits=(str(Awaited.LANDING),), target=proof.target)
    return replace(completion, branch=proof.branch, check=str(outcome), check_detail=proof.detail)


def adds_nothing(said: Note, saved: Note | None, *, review: bool) -> bool:
    """Tell whether a saved completion holds all that this one says."""
    return (
        saved is not None
        and (saved.kind, saved.text) == (said.kind, said.text)
        and said.commit in ("", saved.commit)
        and said.evidence in ("", saved.evidence)
        and (not review or Awaited.APPROVAL in saved.awaits)
    )


def skips_completion(plan: Plan, before: Task, after: Task) -> bool:
    """Tell whether a change of status finishes work that `complete` would have checked.

    A subtask that is only a step of its parent is checked with that.
    """
    parent = plan.parent(after)
    is_step = parent is not None and parent.type is not TaskType.EPIC and not before.attempts
    return after.status in FINISHED and before.status not in FINISHED and not is_step


def check_required(task: Task) -> ApmError:
    message = f"This project has a check, which setting task {task.id} to {task.status} would skip."
    way = remedy("complete", "run the check and finish it", id=task.id, text=YOURS)
    return ApmError(Code.CHECK_REQUIRED, message, way, id=task.id)
