"""Taking an agent's tasks and edits."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from apm_brief.application.planning import Job, Planning
from apm_brief.application.proposals.writing import write
from apm_brief.application.tasks.expansion import replaceable
from apm_brief.domain.briefs.records import records_of
from apm_brief.domain.plans.lint import Finding, lint
from apm_brief.domain.plans.plan import Plan, digest
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.placing import with_passages
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.review import Fault, Review
from apm_brief.domain.proposals.rewording import with_rewordings
from apm_brief.domain.proposals.tokens import Order, Token
from apm_errors import ApmError, Code, invalid, listing, remedy
from apm_text import counted, shorten

MOST_ENTRIES = 2000
_NEW_ORDER = remedy("lint", "get a new one", workOrder=True)


class Submission(NamedTuple):
    difference: Difference
    # After an answer to the order to refine: what is left, and the token for mending that.
    findings: Sequence[Finding] = ()
    token: Token | None = None


async def submit(work: Planning, entries: Sequence[Entry], parent_id: str, token: Token | None) -> Job[Submission]:
    """Give what writes a submission, or refuse it with every fault, since an agent can do better than a repair."""
    if not entries and not (token and token.job in (Order.REFINE, Order.REVISE)):  # which may find nothing to change
        raise invalid("tasks", "is empty. Give at least one task or edit.")
    if sum(1 + len(entry.subtasks) for entry in entries) > MOST_ENTRIES:
        raise ApmError(Code.LIMIT_EXCEEDED, f"Submit at most {MOST_ENTRIES:,} tasks and subtasks at a time.")
    plan = await _part_that_will_do(work, _under(parent_id, entries), token)
    plan = plan or await work.read(missing_ok=not (parent_id or token))
    review = await asyncio.to_thread(_reviewed, entries, parent_id, token, plan)
    if review.faults:
        raise _refusal(Code.LIMIT_EXCEEDED if review.is_over_limit else Code.INVALID_ARGUMENT, review.faults)

    async def job() -> Submission:
        difference = await write(work, review)
        if present := [task.id for task in difference.present]:
            message = f"These were submitted before, and not added again: {listing(present)}."
            work.usage.warn("ALREADY_SUBMITTED", message)
        if not token or token.job != Order.REFINE or work.writing.dry_run:
            return Submission(difference)
        after, key = await work.read(), _document_of(token, plan)
        found = await asyncio.to_thread(
            lambda: lint(after, has_code=work.surroundings.has_code, document=records_of(after).get(key))
        )
        return Submission(difference, found, Token.for_draft(after, key))

    return job


def _under(parent_id: str, entries: Sequence[Entry]) -> Proposal:
    if parent_id:
        return Proposal((Entry(parent_id, subtasks=tuple(entries)),))
    return Proposal(tuple(entries))


async def _part_that_will_do(work: Planning, proposal: Proposal, token: Token | None) -> Plan | None:
    """Read no more than it takes to check the usual answer to an order about one task."""
    task_id = proposal.only_task()
    if not task_id or (token and token.job in (Order.REVISE, Order.REFINE, Order.REPLACE)):
        return None
    try:
        plan = await work.read(task_id)
    except ApmError as error:
        if error.code in (Code.TASK_NOT_FOUND, Code.PLAN_NOT_FOUND):
            return None  # which is one fault among others
        raise
    task = plan.by_id.get(task_id)
    return plan if not plan.unread or (task and (not token or task.fingerprint in token.fingerprints)) else None


def _each_meant(entry: Entry, plan: Plan) -> list[Entry]:
    """An id such as "3.*" stands for each subtask of that task which nobody has begun."""
    task = plan.by_id.get(entry.id.removesuffix(".*")) if entry.id.endswith(".*") else None
    if task is None:
        return [entry]
    return [replace(entry, id=each.id) for each in task.subtasks if not (each.is_started or each.is_closed)]


def _reviewed(entries: Sequence[Entry], parent_id: str, token: Token | None, plan: Plan) -> Review:
    if token and token.job == Order.REFINE:
        entries = [each for entry in entries for each in _each_meant(entry, plan)]
    if token and not parent_id and not any(entry.id for entry in entries):
        parent_id = _implied_parent(token, plan)
    proposal = _under(parent_id and plan.task(parent_id).id, entries)
    proposal = _answering(token, proposal, plan) if token else proposal
    passages = [each for record in records_of(plan).values() for each in record.passages]
    proposal = with_rewordings(with_passages(proposal, passages, plan), plan)
    key = _document_of(token, plan) if token and token.job == Order.REFINE else ""
    named = _with_origins(proposal.entries, str(token or ""), plan, key)
    return Review(replace(proposal, entries=named), plan)


def _document_of(token: Token, plan: Plan) -> str:
    return next((key for key in records_of(plan) if token.fingerprints[1:] == (Token.mark_of(key),)), "")


def _refusal(code: Code, faults: list[Fault]) -> ApmError:
    told = [f"{fault.place} {fault.problem}. {fault.advice}".strip() for fault in faults]
    message = f"Nothing was written. Mend {counted(len(told), 'fault')} and submit it all again: {' '.join(told)}"
    remedies = dict.fromkeys(each for fault in faults for each in fault.remedies)
    return ApmError(code, shorten(message, 4000), *remedies, faults=told[:500], faultCount=len(told))


def _implied_parent(token: Token, plan: Plan) -> str:
    if token.job not in (Order.EXPAND, Order.REPLACE) or len(token.fingerprints) > 1:
        return ""
    for task in plan.tasks:
        if task.fingerprint in token.fingerprints:
            return task.id
    raise _stale("its task has")


def _answering(token: Token, proposal: Proposal, plan: Plan) -> Proposal:
    """Hold a proposal to its work order."""
    if token.job in (Order.REVISE, Order.REFINE):
        if token.fingerprints[0] != plan.fingerprint:
            stale = _stale("the plan has")
            raise stale.adding("", _NEW_ORDER) if token.job == Order.REFINE else stale
        return replace(proposal, spares_started=True, discards_drafts=token.job == Order.REFINE)
    if token.job == Order.UPDATE:
        task = next((task for task in plan.everything() if task.fingerprint in token.fingerprints), None)
        if task is None:
            raise _stale("its task has")
        if not any(entry.id == task.id for entry in proposal.everything()):
            missed = (f'does not edit task {task.id}, which this order is about. Give "id": "{task.id}" in its entry',)
            first, *others = proposal.entries
            return Proposal((replace(first, faults=first.faults + missed), *others))
        return proposal
    tasks = [plan.by_id[entry.id] for entry in proposal.entries if entry.id in plan.by_id]
    if changed := [task.id for task in tasks if task.fingerprint not in token.fingerprints]:
        raise _stale(f"task {listing(changed)} is not in it or has")
    astray = ("is no task's subtask. Put it under an entry that has the task's id",)
    entries = tuple(entry if entry.id else replace(entry, faults=entry.faults + astray) for entry in proposal.entries)
    edited = {subtask.id for entry in entries for subtask in entry.subtasks}
    split = [task for task in tasks if any(entry.id == task.id and entry.subtasks for entry in entries)]
    going = (subtask for task in split for subtask in replaceable(task) if subtask.id not in edited)
    return Proposal(entries, replaced=tuple(going) if token.job == Order.REPLACE else ())


def _stale(what: str) -> ApmError:
    message = f"This work order was answered already, or {what} changed since. Nothing was written."
    return ApmError(Code.CONFLICT, f"{message} Look at the plan; if the work is still needed, ask for a new order.")


def _with_origins(entries: Sequence[Entry], scope: str, plan: Plan, key: str) -> tuple[Entry, ...]:
    """Name each new entry by what it says, so that sending it again adds nothing."""
    named = []
    seen: Counter[object] = Counter()
    for entry in entries:
        known = plan.by_id.get(entry.id)
        said = tuple(map(entry.fields.get, ("title", "description", "details")))
        seen[said] += 1
        name = digest(scope, known.uid) if known else digest(scope, *said, seen[said])
        subtasks = _with_origins(entry.subtasks, name, plan, key)
        origin = f"agent:{key}/{name}/1" if key else f"agent:{name}"  # as a model's, it then names its document
        named.append(replace(entry, origin="" if entry.id else origin, subtasks=subtasks))
    return tuple(named)
