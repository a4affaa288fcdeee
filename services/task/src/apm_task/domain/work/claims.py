"""Which task a claim is about, and who may change a task that an agent holds.

A claim has two parts. Its lease is kept by the store. Its `Attempt` is kept in the task, so that a claimId is still
known after the claim has ended, or after the plan has moved without its leases.
"""

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Notice, Remedy, again, remedy
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, Attempt, Claim, Ending, Status, Task, derived_uid, nodes_of
from apm_task.domain.work.holds import hold_on
from apm_task.domain.work.updates import knowing_all
from apm_text import shorten, timestamp

ELSEWHERE = "elsewhere-"  # starts the id of a lease that stands for one in another clone
_ATTEMPTS_KEPT = 10
_CLAIM_ANOTHER = remedy("claim", "get other work", agent=YOURS)


def attempt_of(task: Task, claim_id: str) -> Attempt | None:
    key = _key(claim_id)
    return next((each for each in task.attempts if each.key == key), None)


def ending_of(plan: Plan, task: Task, claim_id: str) -> str:
    """Tell how a claim on this task ended, if it has."""
    attempt, claim = attempt_of(task, claim_id), plan.claim_on(task)
    return attempt.ended if attempt and not (claim and claim.id == claim_id) else ""


def task_meant(plan: Plan, name: str, claim_id: str, notices: list[Notice]) -> Task:
    """Find the task that a call is about. With a claimId, an id means what it meant when the holder learnt it."""
    if not claim_id:
        return plan.get_one(name)
    claimed = _claimed_task(plan, claim_id)
    if claimed is None:
        task = plan.get_one(name) if name else None
        # If the claimed task has left the plan, whatever has its id now is another.
        if task is None or any(claim.id == claim_id for claim in plan.claims.values()):
            raise ApmError(Code.CLAIM_LOST, "That claim holds no task of this plan.", _CLAIM_ANOTHER)
        return task
    task = _known_as(plan, claimed, name, claim_id) if name else claimed
    if task is None:
        plan.get(name)  # raises if no task has that id
        raise ApmError(
            Code.CLAIM_LOST,
            f"That claim is for task {claimed.id}, not {shorten(name, 100)}, so nothing was changed.",
            again("act on the claimed task", id=claimed.id),
            id=claimed.id,
            status=str(claimed.status),
        )
    if name not in ("", task.id, task.uid):
        notices.append(Notice("TASK_RENUMBERED", f"Your task {name} is now {task.id}. Use that id from here on."))
    attempt = attempt_of(claimed, claim_id)
    if attempt and not attempt.ended and claimed.id not in attempt.ids:
        learnt = replace(attempt, ids=(*attempt.ids, claimed.id))
        plan.put(replace(claimed, attempts=tuple(learnt if each is attempt else each for each in claimed.attempts)))
    return plan.by_uid(task.uid) or task


def _claimed_task(plan: Plan, claim_id: str) -> Task | None:
    if uid := next((uid for uid, claim in plan.claims.items() if claim.id == claim_id), None):
        return plan.by_uid(uid)
    key = _key(claim_id)
    return next((node for node in nodes_of(plan.tasks) for each in node.attempts if each.key == key), None)


def _known_as(plan: Plan, claimed: Task, name: str, claim_id: str) -> Task | None:
    attempt, claim = attempt_of(claimed, claim_id), plan.claims.get(claimed.uid)
    ids = (claimed.id, *(attempt.ids if attempt else ()))
    if name in (claimed.uid, *ids):
        return claimed
    uid = dict(claim.subtasks).get(name, name) if claim and claim.id == claim_id else name
    if subtask := next((each for each in claimed.subtasks if each.uid == uid), None):
        return subtask
    parent_id, _, number = name.rpartition(".")
    present_id = f"{claimed.id}.{number}" if parent_id in ids else name
    subtask = next((each for each in claimed.subtasks if each.id == present_id), None)
    if subtask is None and parent_id in ids:
        plan.get(present_id)  # raises, listing the subtasks that there are
    return subtask


def held_claim(plan: Plan, task: Task, claim_id: str) -> tuple[Task, Claim]:
    """Give the task or its parent, whichever this claim holds, and the claim, expired or not."""
    top = plan.top(task)
    for node in (task, top):
        if claim := plan.claim_on(node):
            if claim.id == claim_id:
                return node, claim
        elif node.open_attempt and (attempt := attempt_of(node, claim_id)) and not attempt.ended:
            return node, Claim(claim_id, attempt.agent, 0, 0)  # a lease that was lost is like one that ran out
    if plan.claim_on(task) or attempt_of(task, claim_id):  # it is about the subtask itself
        top = task
    claim = plan.claim_on(top)
    now = f"{claim.agent} holds it now" if claim else f"it is {top.status}, and nobody holds it"
    # Only a claim that the task remembers shows that the caller's news is about this task.
    news = [remedy("note", "pass on any news", id=top.id, text=YOURS)] if attempt_of(top, claim_id) else []
    if ending_of(plan, top, claim_id) in (Ending.COMPLETED, Ending.RELEASED):
        now = f"it has {ending_of(plan, top, claim_id)} it already, and this call is no repeat of that one"
        if top.status in FINISHED:
            news.append(remedy("reopen", "report other work, after a new claim", id=top.id, text=YOURS))
    message = f"That claim does not hold task {top.id}: {now}. {hold_on(plan.top(top), top)}".rstrip()
    raise ApmError(Code.CLAIM_LOST, message, *news, _CLAIM_ANOTHER, id=top.id, status=str(top.status))


def lease(plan: Plan, task: Task, claim: Claim) -> Claim:
    subtasks = {each.id: each.uid for each in task.subtasks} | dict(claim.subtasks)
    claim = claim if claim.heard else knowing_all(plan, task, claim)
    plan.set_claim(task.uid, claim := replace(claim, subtasks=tuple(subtasks.items())))
    return claim


def begin(plan: Plan, task: Task, claim: Claim) -> Claim:
    task = end(plan, task, "", Ending.TAKEN)
    attempts = (*task.attempts, _attempt_for(task, claim))
    plan.put(replace(task, attempts=attempts[-_ATTEMPTS_KEPT:]))
    return lease(plan, task, claim)


def end(plan: Plan, task: Task, claim_id: str, ending: Ending) -> Task:
    """End the caller's claim in this way, and take away any other. Give the task as that leaves it."""
    attempts = with_lease_recorded(plan, task).attempts
    plan.set_claim(task.uid, None)
    if attempts:
        endings = {_key(claim_id): ending}
        ended = (replace(each, ended=each.ended or str(endings.get(each.key, Ending.TAKEN))) for each in attempts)
        plan.put(task := replace(task, attempts=tuple(ended)))
    return task


def with_lease_recorded(plan: Plan, task: Task) -> Task:
    """A lease has no attempt if a rewind dropped that, or if AgentPM 0.1.0 granted it."""
    claim = plan.claims.get(task.uid)
    if claim is None or attempt_of(task, claim.id) or (task.open_attempt and claim.id.startswith(ELSEWHERE)):
        return task
    return replace(task, attempts=(*task.attempts, _attempt_for(task, claim)))


def drop_ended_lease(plan: Plan, task: Task) -> None:
    """For a task that has come from a copy of the plan, where its claim may have ended."""
    if (claim := plan.claims.get(task.uid)) and (attempt := attempt_of(task, claim.id)) and attempt.ended:
        plan.set_claim(task.uid, None)


def before_status(plan: Plan, task: Task, status: Status, claim_id: str, *, force: bool) -> Task:
    """Check the right to set a status, end the claim if that does, and give the task as it then is."""
    claim, is_same = plan.claim_on(task), status is task.status
    if is_same and ending_of(plan, task, claim_id) == Ending.STATUS_SET:  # a repeat
        return task
    if claim_id and not force:
        held_claim(plan, task, claim_id)
    if claim and claim.id != claim_id and not is_same and not force:  # its parent's claim gives no right to it
        raise claimed_error(task, claim)
    is_held = claim or (claim_id and is_same)
    return (
        task if is_held and (is_same or status is Status.IN_PROGRESS) else end(plan, task, claim_id, Ending.STATUS_SET)
    )


def _attempt_for(task: Task, claim: Claim) -> Attempt:
    return Attempt(_key(claim.id), claim.agent, (task.id,), review=claim.review)


def _key(claim_id: str) -> str:
    return derived_uid(claim_id)[:16]


def claimed_error(task: Task, claim: Claim, *remedies: Remedy) -> ApmError:
    until = timestamp(claim.expires_at)
    message = f"Task {task.id} is claimed by {claim.agent}, with a lease until {until}."
    resume = remedy("claim", "get your own claim back", agent=YOURS, id=task.id, resume=True)
    remedies = remedies or (again("act as its holder", claimId=YOURS), resume, again("override it", force=True))
    return ApmError(Code.TASK_CLAIMED, message, *remedies, id=task.id, agent=claim.agent, expiresAt=until)
