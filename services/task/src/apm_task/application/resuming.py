"""Finding a claim again without its id, by where it was made."""

from collections.abc import Callable, Iterator
from itertools import chain

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice, again, listing
from apm_task.application.plans import UnitOfWork
from apm_task.application.working import Outcome
from apm_task.domain.plan.task import Claim, Ending, Origin, Task
from apm_task.domain.work.claims import attempt_of, ending_of
from apm_task.domain.work.updates import Unheard

_CHANGES_SEARCHED = 20
_RESUME = again("go on with your own", resume=True)


def claim(
    unit: UnitOfWork, take: Callable[..., Outcome], agent: str, name: str, origin: Origin, *, resume: bool
) -> Outcome:
    """Give back the caller's own claim if it asks for that, or repeats a call. Otherwise `take` a task."""
    plan = unit.plan
    own = [
        (task, held)
        for uid, held in plan.claims.items()
        if held.agent == agent.strip() and held.origin and held.origin.place == origin.place
        if (task := plan.by_uid(uid)) and plan.claim_on(task)
    ]
    own.sort(key=lambda each: each[1].lease_seconds - each[1].expires_at)  # the one last heard from comes first
    named = [(task, held) for task, held in own if name in ("", task.id, task.uid)]
    wanted = (
        held for _, held in named if resume or (origin.after and held.origin and held.origin.after == origin.after)
    )
    if resumed := next(wanted, None):
        unit.unheard = Unheard(plan, resumed.id)
        outcome = replace(take(unit, claim_id=resumed.id), resumed=True)
        origin = replace(resumed.origin or origin, user=origin.user, session=origin.session)
    else:
        try:
            outcome = take(unit)
        except ApmError as error:
            if error.code == Code.TASK_CLAIMED and name and named:
                raise ApmError(error.code, error.message, _RESUME, *error.remedies, **error.details) from None
            raise
    if outcome.task and (held := plan.claims.get(outcome.task.uid)):
        plan.set_claim(outcome.task.uid, replace(held, origin=origin))
    if others := [task for task, _ in own if not (outcome.task and outcome.task.uid == task.uid)]:
        message = f"A claim made here under this name still holds task {listing((task.id for task in others), 5)}."
        way = again("go on with that", resume=True, id=others[0].id)
        unit.notices.append(Notice("ALREADY_HOLDING", message, (way,)))
    return outcome


def made_in_terminal(unit: UnitOfWork, name: str, caller: Origin, *, or_taken: bool) -> Claim | None:
    """Give the claim on this task that is the caller's beyond doubt."""
    task = unit.plan.get_one(name)
    live = filter(None, map(unit.plan.claim_on, (task, unit.plan.top(task))))
    taken = (each for each in _earlier_claims(unit, task) if ending_of(unit.plan, task, each.id) == Ending.TAKEN)
    known = chain(live, taken if or_taken else ())
    return next((each for each in known if _is_callers(each, caller)), None)


def _is_callers(claim: Claim, caller: Origin) -> bool:
    """People and agents share checkouts and logins, so it takes the caller's own name or the very same shell."""
    made = claim.origin
    if not (made and made.user and made.place == caller.place):
        return False
    return claim.agent == caller.user or (
        bool(caller.session) and (made.user, made.session) == (caller.user, caller.session)
    )


def with_id(unit: UnitOfWork, name: str, claim_id: str) -> Claim | None:
    task = unit.plan.get(name)
    known = chain(unit.plan.claims.values(), _earlier_claims(unit, task))
    lost = Claim(claim_id, attempt.agent, 0, 0) if (attempt := attempt_of(task, claim_id)) else None
    return next((each for each in known if each.id == claim_id), lost)


def _earlier_claims(unit: UnitOfWork, task: Task) -> Iterator[Claim]:
    """Give the leases that the task's latest changes replaced, newest first."""
    for change_id in sorted(unit.stored.changes_to(unit.plan.top(task).uid), reverse=True)[:_CHANGES_SEARCHED]:
        if before := unit.stored.delta_of(change_id).claims.get(task.uid, (None, None))[0]:
            yield before
