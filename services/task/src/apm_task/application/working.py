"""An agent's work on a task, from its claim to its report."""

from dataclasses import dataclass

from msgspec import Struct

from apm_errors import ApmError, Code
from apm_task.application.plans import Unit
from apm_task.domain import work
from apm_task.domain.context import ContextPacket, context_packet
from apm_task.domain.progress import status_notices
from apm_task.domain.readiness import TaskFilter, task_to_claim
from apm_task.domain.task import Claim, NoteKind, Status, Task
from apm_task.domain.waiting import WaitingOn, waiting_on

LONGEST_AGENT_NAME = 200


class Outcome(Struct, frozen=True):
    task: Task | None = None
    claim: Claim | None = None
    context: ContextPacket | None = None
    waiting_on: WaitingOn | None = None
    unblocked: tuple[Task, ...] = ()


@dataclass(frozen=True)
class Report:
    """What an agent says about a task, and its right to."""

    task: str
    text: str
    claim_id: str = ""
    force: bool = False


def claim(unit: Unit, agent: str, name: str, wanted: TaskFilter, lease_seconds: int, claim_id: str) -> Outcome:
    plan = unit.plan
    if not 0 < len(agent.strip()) <= LONGEST_AGENT_NAME or lease_seconds < 0:
        message = (
            f"A claim needs an agent's name of 1 to {LONGEST_AGENT_NAME} characters, and a lease that is positive."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message)
    if claim_id:
        task = plan.get_one(name) if name else work.task_held_by(plan, claim_id)
        held = work.renew(plan, task, claim_id, lease_seconds, unit.now)
    elif picked := plan.get_one(name) if name else task_to_claim(plan, wanted, unit.now):
        held = work.take(plan, picked, agent.strip(), lease_seconds, unit.now)
        task = plan.get(picked.uid)
    else:
        return Outcome(waiting_on=waiting_on(plan, wanted, unit.now))
    unit.actor = held.agent
    return Outcome(task, held, context_packet(plan, task))


def add_note(unit: Unit, report: Report) -> Outcome:
    task = unit.plan.get_one(report.task)
    if report.claim_id:
        unit.actor = work.renew(unit.plan, task, report.claim_id, 0, unit.now).agent
    work.add_note(unit.plan, task, work.note(NoteKind.NOTE, unit.actor, report.text, unit.now))
    return Outcome(unit.plan.get(task.uid), unit.plan.claim_on(task))


def release(unit: Unit, report: Report, status: Status, expected_holder: str) -> Outcome:
    if expected_holder:
        work.check_held_by(unit.plan, unit.plan.get_one(report.task), expected_holder)
    task = _own_task(unit, report)
    parting = work.note(NoteKind.RELEASE, unit.actor, report.text, unit.now) if report.text.strip() else None
    work.release(unit.plan, task, status, parting)
    task = unit.plan.get(task.uid)
    unit.notices = status_notices(unit.plan, [task])
    return Outcome(task)


def complete(unit: Unit, report: Report, commit: str, evidence: str, *, review: bool) -> Outcome:
    task = _own_task(unit, report)
    completion = work.note(NoteKind.COMPLETION, unit.actor, report.text, unit.now, commit, evidence)
    unblocked = work.complete(unit.plan, task, completion, review=review)
    task = unit.plan.get(task.uid)
    unit.notices = status_notices(unit.plan, [task])
    return Outcome(task, unblocked=tuple(unblocked))


def _own_task(unit: Unit, report: Report) -> Task:
    task = unit.plan.get_one(report.task)
    if held := work.holder(unit.plan, task, report.claim_id, force=report.force):
        unit.actor = held.agent
    return task
