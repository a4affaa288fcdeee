"""A rewind stands until someone undoes or accepts it. Meanwhile replies warn, and what it reopened is held back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from apm_errors import Notice, Remedy, listing, remedy
from apm_task.domain.history.entries import REWIND, Entry, undone_by
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Status, id_order, nodes_of
from apm_text import counted, shorten

_NOT_STARTED = (Status.PENDING, Status.DEFERRED)


def accepted_by(newest_first: Sequence[Entry]) -> dict[int, int]:
    """Give, for each rewind that stands accepted, the change that says so."""
    undone = undone_by(newest_first)
    return {rewind: entry.id for entry in newest_first if entry.id not in undone for rewind in entry.accepts}


def unsettled(newest_first: Sequence[Entry], *, after: int | None = None) -> list[Entry]:
    """Give the rewinds that stand. With `after`, also those that only a change later than that one has settled."""
    settled = accepted_by(newest_first) | undone_by(newest_first)
    return [
        entry
        for entry in newest_first
        if entry.action == REWIND and (entry.id not in settled or (after is not None and settled[entry.id] > after))
    ]


def taken_back(loss: Delta) -> Iterator[str]:
    """Give the uids of the tasks and subtasks that had been started, closed or deleted, and no longer are."""
    before = {node.uid: node.status for node in nodes_of(edit.before for edit in loss.edits)}
    after = {node.uid: node.status for node in nodes_of(edit.after for edit in loss.edits)}
    for uid in before | after:
        if before.get(uid) not in _NOT_STARTED and before.get(uid) is not after.get(uid):
            yield uid


def held_tasks(plan: Plan, taken: Mapping[Entry, Iterable[str]]) -> dict[str, int]:
    """Give each top-level task that would have work done again, by uid, with the newest rewind that is to blame."""
    held: dict[str, int] = {}
    for rewind in sorted(taken, key=lambda entry: entry.id):
        for task in filter(None, map(plan.by_uid, taken[rewind])):
            if task.status in OPEN and (top := plan.top(task)).status in OPEN:
                held[top.uid] = rewind.id
    return held


def ways_to_settle(change_id: int) -> tuple[Remedy, ...]:
    return (
        remedy("undo", "bring back what was dropped", changeId=change_id),
        remedy("accept", "keep the plan as it is now"),
    )


def rewind_notices(plan: Plan, newest_first: Sequence[Entry]) -> list[Notice]:
    if not newest_first:
        return []
    newest, *earlier = newest_first
    message = (
        "Something outside AgentPM, such as git stash or an editor, dropped acknowledged changes "
        f"(change {newest.id}: {newest.summary})."
    )
    if earlier:
        ids = listing((str(entry.id) for entry in earlier), 10)
        message += f" Before it came {counted(len(earlier), 'more rewind')}, to be undone in this order: {ids}."
    if held := sorted((plan.get(uid).id for uid in plan.held), key=id_order):
        message += f" Until that is settled, these tasks are not handed out: {shorten(listing(held, 10), 300)}."
    return [Notice("PLAN_REWOUND", message, ways_to_settle(newest.id))]
