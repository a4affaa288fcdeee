"""An agent's work on a task, from its claim to its report."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice
from apm_task.application.hearing import keep_if_taken, refuse_if_changed
from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, Claim, Ending, Note, NoteKind, Status, Task, Writer
from apm_task.domain.work import checks, lifecycle, parking, reviews
from apm_task.domain.work.claims import ending_of, task_meant
from apm_task.domain.work.context import ContextPacket, context_packet
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.landing import last_report
from apm_task.domain.work.progress import claim_notices, status_notices, waiting_for
from apm_task.domain.work.readiness import is_epic, startable, task_to_claim
from apm_task.domain.work.subtasks import check_can_end
from apm_task.domain.work.waiting import WaitingOn, waiting_for_review, waiting_on
from apm_text import shorten

LONGEST_AGENT_NAME = 200


class Outcome(Struct, frozen=True):
    task: Task | None = None
    claim: Claim | None = None
    context: ContextPacket | None = None
    waiting_on: WaitingOn | None = None
    unblocked: tuple[Task, ...] = ()
    check_due: bool = False
    refresh_due: bool = False
    resumed: bool = False


class Report(Struct, frozen=True):
    """What an agent says about a task, and its right to."""

    task: str
    text: str
    claim_id: str = ""
    force: bool = False
    proof: checks.Proof = field(default_factory=checks.Proof)


def claim(
    unit: UnitOfWork,
    agent: str,
    name: str,
    wanted: TaskFilter,
    lease_seconds: int,
    claim_id: str,
    *,
    review: bool = False,
) -> Outcome:
    plan = unit.plan
    if not 0 < len(agent.strip()) <= LONGEST_AGENT_NAME or lease_seconds < 0:
        message = (
            f"A claim needs an agent's name of 1 to {LONGEST_AGENT_NAME} characters, and a lease that is positive."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message)
    if not claim_id:
        wanted = wanted.within(plan)
        parking.park_worn_out(plan, unit.now)
    if claim_id:
        task = task_meant(plan, name, claim_id, unit.notices)
        held = lifecycle.renew(plan, task, claim_id, lease_seconds, unit.now)
    elif review:
        picked = plan.get_one(name) if name else reviews.task_to_review(plan, wanted, agent.strip(), unit.now)
        if picked is None:
            return Outcome(waiting_on=waiting_for_review(plan, unit.now))
        held = lifecycle.take_to_review(plan, picked, agent.strip(), lease_seconds, unit.now)
        task = plan.get(picked.uid)
    elif picked := _pick(unit, name, wanted):
        if (earlier := picked.open_attempt) and not plan.claim_on(picked):
            message = (
                f"{shorten(earlier.agent, LONGEST_AGENT_NAME)!r} had claimed task {picked.id}, in another clone or "
                "before the claims here were lost. Look for that work before you start."
            )
            unit.notices.append(Notice("TASK_TAKEN_OVER", message))
        held = lifecycle.take(plan, picked, agent.strip(), lease_seconds, unit.now)
        task = plan.get(picked.uid)
        unit.notices += claim_notices(plan, task, unit.now)
    else:
        return Outcome(waiting_on=waiting_on(plan, wanted, unit.now))
    unit.actor = held.agent
    return Outcome(task, held, context_packet(plan, task))


def _pick(unit: UnitOfWork, name: str, wanted: TaskFilter) -> Task | None:
    """An epic's id stands for its best ready subtask."""
    named = unit.plan.get_one(name) if name else None
    if named and not is_epic(unit.plan, named):
        return named
    return task_to_claim(unit.plan, wanted, unit.now, named) or named


def add_note(unit: UnitOfWork, report: Report) -> Outcome:
    task = task_meant(unit.plan, report.task, report.claim_id, unit.notices)
    if report.claim_id:
        keep_if_taken(unit, task, report.claim_id, report.text)
        unit.actor = lifecycle.renew(unit.plan, task, report.claim_id, 0, unit.now).agent
    writer = Writer.HOLDER if report.claim_id else Writer.PERSON if unit.owner and unit.owner.person else ""
    note = lifecycle.note(NoteKind.NOTE, unit.signed(unit.actor), report.text, unit.now)
    lifecycle.add_note(unit.plan, task, replace(note, writer=str(writer)))
    return Outcome(unit.plan.get(task.uid), unit.plan.claim_on(task))


def release(unit: UnitOfWork, report: Report, status: Status | None, expected_holder: str) -> Outcome:
    plan = unit.plan
    task = task_meant(plan, report.task, report.claim_id, unit.notices)
    if lifecycle.is_repeat(plan, task, report.claim_id, Ending.RELEASED, report.text):
        return _repeated(unit, task)
    if expected_holder:
        lifecycle.check_held_by(plan, task, expected_holder)
    _act_for_holder(unit, task, report)
    parting = (
        lifecycle.note(NoteKind.RELEASE, unit.signed(unit.actor), report.text, unit.now)
        if report.text.strip()
        else None
    )
    was_held = plan.claim_on(task) or task.open_attempt
    usual = Status.REVIEW if task.status is Status.REVIEW else Status.PENDING
    lifecycle.release(plan, task, report.claim_id, status or usual, parting)
    if was_held and not status:  # a status is a person's decision about the task
        parking.count_failure(plan, plan.get(task.uid), unit.now)
    return _ended(unit, task)


def complete(
    unit: UnitOfWork, report: Report, commit: str, evidence: str, *, review: bool, unless_linked: bool = False
) -> Outcome:
    plan = unit.plan
    task = task_meant(plan, report.task, report.claim_id, unit.notices)
    said = lifecycle.note(NoteKind.COMPLETION, "", report.text, unit.now, commit, evidence)
    if _is_completed_so(plan, task, report, said, review=review):
        waiting = waiting_for(plan, task) if task.status is Status.DONE else []
        return _repeated(unit, task, startable(plan, waiting))
    _act_for_holder(unit, task, report, commit, evidence)
    refuse_if_changed(unit, task)
    if unless_linked and task.plane:
        return Outcome(task, refresh_due=True)
    if not report.force:
        check_can_end(plan, task, unit.actor, unit.now, finishing=True)
    checks.refuse_uncommitted(task, report.proof)
    completion = checks.with_proof(replace(said, author=unit.signed(unit.actor)), report.proof)
    if has_no_work := checks.has_no_work(plan, task, commit, report.proof):
        completion = checks.saying_no_work(completion)
    unblocked = lifecycle.complete(plan, task, report.claim_id, completion, review=review)
    if report.proof.due_seconds:
        checks.hold_for_check(plan, task, report.claim_id, report.proof, unit.now)
        return Outcome(check_due=True)
    if has_no_work:
        unit.notices.append(checks.no_work_notice(task))
    return _ended(unit, task, unblocked)


def _is_completed_so(plan: Plan, task: Task, report: Report, said: Note, *, review: bool) -> bool:
    if ending_of(plan, task, report.claim_id) == Ending.COMPLETED:
        said = replace(said, commit="") if report.proof.commit_assumed else said
        return any(checks.adds_nothing(said, each, review=review) for each in task.notes)
    is_forced_again = report.force and task.status in FINISHED
    return is_forced_again and checks.adds_nothing(said, last_report(task)[0], review=review)


def _act_for_holder(unit: UnitOfWork, task: Task, report: Report, commit: str = "", evidence: str = "") -> None:
    if not report.force:
        keep_if_taken(unit, task, report.claim_id, report.text, commit, evidence)
    if held := lifecycle.holder(unit.plan, task, report.claim_id, force=report.force):
        unit.actor = held.agent


def _ended(unit: UnitOfWork, task: Task, unblocked: Sequence[Task] = ()) -> Outcome:
    task = unit.plan.get(task.uid)
    unit.notices += status_notices(unit.plan, [task])
    return Outcome(task, unblocked=tuple(unblocked))


def _repeated(unit: UnitOfWork, task: Task, unblocked: Sequence[Task] = ()) -> Outcome:
    unit.notices.append(lifecycle.repeat_notice(task))
    return Outcome(task, unit.plan.claim_on(task), unblocked=tuple(unblocked))
