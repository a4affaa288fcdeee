"""Why nothing is ready, and what would change that."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from msgspec import Struct
from msgspec.structs import replace

from apm_errors import Remedy, again, listing, remedy
from apm_task.domain.history.settling import ways_to_settle
from apm_task.domain.plan.damage import Cycles
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, OPEN, Status, Task, id_order
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.holds import hold_on
from apm_task.domain.work.inbox import Item, task_items
from apm_task.domain.work.landing import Unlanded, advice_on, reviewed_with
from apm_task.domain.work.parking import parked_by, worn_out
from apm_task.domain.work.readiness import (
    can_start,
    goes_in_parts,
    handed_out_as,
    is_epic,
    open_subtasks,
    subtasks_in_review,
    unmet,
)
from apm_task.domain.work.requirement_items import requirement_items
from apm_text import shorten

_FEW_ITEMS = 5
_MOST_EXPLANATIONS = 100


class WaitingOn(Struct, frozen=True):
    reason: str
    cause: str
    remedy: str
    task_ids: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    inbox: tuple[Item, ...] = ()


# Those that pass by themselves come first.
_OBSTACLES = {
    "CLAIMED": ("Claimed by other agents", "Try again when they finish or their leases end."),
    "QUESTION": ("Parked with a question", "A person must answer it."),
    "PARKED": ("Parked for a person to decide", "A person must say how to go on."),
    "REWOUND": ("Held back, since a rewind of the plan reopened them", "Someone must settle the rewind."),
    "IN_PLANE": ("Assigned to people, or blocked, in Plane", "Once that changes there, a sync frees them."),
    "IN_PROGRESS": ("In progress without a claim", "Wait for whoever has it, or claim it by id."),
    "REVIEW": ("In review", ""),  # each has its own remedy
    "DEFERRED": ("Deferred", "Set it to pending, or remove the dependencies on it."),
    "CANCELLED": ("Cancelled but still needed", "Remove the dependencies on it, or set it to pending."),
    "EPIC": ("Epics with no subtask left to hand out", "Add subtasks, or set the status or another type."),
    "MISSING": ("Needed but not in the plan", "Those edges must go."),
    "REPEATED": ("Sharing an id", "Each needs an id of its own."),
    "CYCLE": ("Waiting for each other", "The cycle must be broken."),
    "NO_MATCH": ("Needed first, but outside the filter", "The filter must go."),
}
_UNFILTERED = again("ask for any task", priority=None, containsText=None, labels=None, document=None)
_REMEDIES = {**dict.fromkeys(("MISSING", "REPEATED", "CYCLE"), remedy("fix", "mend the plan")), "NO_MATCH": _UNFILTERED}


class _Explanations:
    """Each takes a look at the whole plan, and a crowd of idle agents asks for the same one every second."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._grounds: object = None  # all that they depend on, beside the tasks
        self._known: dict[Hashable, WaitingOn] = {}

    def changed(self, _edit: Edit) -> None:
        self._known.clear()

    def to(self, question: Hashable, now: float, cause: Callable[[], WaitingOn]) -> WaitingOn:
        plan = self._plan
        lapsed = [uid for uid, claim in plan.claims.items() if claim.expires_at <= now]
        grounds = plan.header, dict(plan.claims), lapsed, dict(plan.held), plan.index(Unlanded).at_hand
        if grounds != self._grounds or len(self._known) >= _MOST_EXPLANATIONS:
            self._grounds, self._known = grounds, {}
        if question not in self._known:
            self._known[question] = _with_inbox(cause(), plan, now)
        return self._known[question]


def waiting_on(plan: Plan, wanted: TaskFilter, now: float) -> WaitingOn:
    return plan.index(_Explanations).to(wanted, now, lambda: _cause(plan, wanted, now))


def waiting_for_review(plan: Plan, now: float) -> WaitingOn:
    cause = "Nothing that is in review is free for this agent, which may not review its own work."
    waiting = WaitingOn("NOTHING_TO_REVIEW", cause, "Try again when more work is finished.")
    return plan.index(_Explanations).to("review", now, lambda: waiting)


def _with_inbox(waiting: WaitingOn, plan: Plan, now: float) -> WaitingOn:
    if not (items := task_items(plan, now)):
        return waiting
    # Work to land comes last, since the caller's side leaves out what a run is landing.
    items.sort(key=lambda item: (item.kind == "landing", item.id not in waiting.task_ids))
    brief = tuple(Item(item.kind, item.id, shorten(item.text, 300)) for item in items[:_FEW_ITEMS])
    return replace(waiting, inbox=brief, remedies=(*waiting.remedies, remedy("inbox", "see what waits for a person")))


def _cause(plan: Plan, wanted: TaskFilter, now: float) -> WaitingOn:
    unfinished = [task for task in plan.tasks if task.status not in CLOSED]
    if not plan.tasks:
        return WaitingOn("PLAN_EMPTY", "The plan has no tasks.", "It needs some.", (), (remedy("plan", "make them"),))
    if not unfinished:
        return _all_done(plan)
    matching = [
        task
        for top in unfinished
        for task in ((top,) if wanted.matches(plan, top) else handed_out_as(top))
        if task.status not in CLOSED and wanted.matches(plan, task)
    ]
    if not matching:
        return WaitingOn(
            "NO_MATCH", "No unfinished task matches the filter.", _OBSTACLES["NO_MATCH"][1], (), (_UNFILTERED,)
        )
    found = _obstacles(plan, matching, now) or {"CYCLE": [task.id for task in matching]}
    reasons = {reason: sorted(found[reason], key=id_order) for reason in _OBSTACLES if reason in found}
    settling = ways_to_settle(max(plan.held.values())) if "REWOUND" in reasons else ()
    return WaitingOn(
        next(iter(reasons)),
        " ".join(f"{_OBSTACLES[reason][0]}: {listing(ids, 10)}." for reason, ids in reasons.items()),
        " ".join(_OBSTACLES[reason][1] or advice_on(plan, ids) for reason, ids in reasons.items()),
        tuple(task_id for ids in reasons.values() for task_id in ids[:10]),
        (*settling, *(_REMEDIES[reason] for reason in reasons if reason in _REMEDIES)),
    )


def _all_done(plan: Plan) -> WaitingOn:
    cause = "Every task is done or cancelled."
    if not (changed := [item.id for item in requirement_items(plan) if item.kind == "changed"]):
        return WaitingOn("ALL_DONE", cause, "There is nothing left to do.")
    advice = f"But these requirements have changed since their work was done: {listing(changed, 10)}."
    return WaitingOn("ALL_DONE", cause, advice, (), (remedy("inbox", "see what waits for a person"),))


def _obstacles(plan: Plan, tasks: list[Task], now: float) -> dict[str, list[str]]:
    """Follow unmet dependencies to the tasks that something other than a dependency holds up."""
    found = defaultdict(list)
    seen = {task.id for task in tasks}
    to_visit = list(seen)
    expired = {task.id for task in worn_out(plan, now)}
    while to_visit:
        task_id = to_visit.pop()
        task = plan.by_id(task_id)
        if reason := "PARKED" if task_id in expired else _obstacle(plan, task, now):
            found[reason].append(task_id)
        elif task:
            parent = plan.parent(task)
            parts = task.subtasks if is_epic(plan, task) else open_subtasks(task) + subtasks_in_review(task)
            further = unmet(plan, task) + ([parent.id] if parent else [p.id for p in parts if p.status not in CLOSED])
            further += (each.id for each in task.subtasks if parked_by(each))
            to_visit += set(further) - seen
            seen.update(further)
    return found


def _is_shared(plan: Plan, task: Task, now: float) -> bool:
    top = plan.top(task)
    return top.uid in plan.held or any(plan.live_claim_on(each, now) for each in (top, *task.subtasks))


def _obstacle(plan: Plan, task: Task | None, now: float) -> str | None:
    if task is None:
        return "MISSING"
    if asked := parked_by(task):
        return asked[-1].kind.upper()
    if task.status not in OPEN:
        return reviewed_with(plan, task).status.name
    if (claim := plan.claim_on(task)) and claim.expires_at > now:
        return "CLAIMED"
    if task.uid in plan.held:
        return "REWOUND"
    if hold_on(plan.top(task), task) and not (is_epic(plan, task) and open_subtasks(task)):
        return "IN_PLANE"
    if task.id in plan.repeated_ids:
        return "REPEATED"
    if is_epic(plan, task) and all(each.status in CLOSED for each in task.subtasks):
        return "EPIC"
    top = plan.top(task)
    is_whole = (top is task) != goes_in_parts(top)  # what is handed out, if nobody holds a part of it
    if is_whole and can_start(plan, task) and not _is_shared(plan, task, now):
        return "IN_PROGRESS" if task.status is Status.IN_PROGRESS and not (claim or task.open_attempt) else "NO_MATCH"
    return "CYCLE" if task.id in plan.index(Cycles).members() else None
