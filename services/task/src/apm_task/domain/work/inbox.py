"""Everything that waits for a person. It is worked out from the plan, so an item goes when its cause does."""

from collections.abc import Iterator

from msgspec import Struct

from apm_errors import YOURS, Remedy, listing, remedy
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, NoteKind, Status, Task, id_order, nodes_of
from apm_task.domain.work import parking, reviews
from apm_task.domain.work.landing import how_to_go_on, last_report
from apm_text import shorten, timestamp


class Item(Struct, frozen=True):
    kind: str
    id: str
    text: str
    title: str = ""
    remedies: tuple[Remedy, ...] = ()


def task_items(plan: Plan, now: float) -> list[Item]:
    """Give at most one item for each task, those that hold up an agent's work first."""
    items: dict[str, Item] = {}
    for source in (_questions, _leases, _reviews, _dead_ends):
        for task, kind, text, *remedies in source(plan, now):
            items.setdefault(task.uid, Item(kind, task.id, text, shorten(task.title, 200), tuple(remedies)))
    return list(items.values())


_Found = Iterator[tuple[Task, str, str, *tuple[Remedy, ...]]]


def _questions(plan: Plan, _now: float) -> _Found:
    for task in nodes_of(plan.tasks):
        if task.notes and (asked := parking.parked_by(task)) and plan.top(task).status not in CLOSED:
            yield task, asked[-1].kind, "\n\n".join(note.text for note in asked), parking.how_to_answer(task)


def _leases(plan: Plan, now: float) -> _Found:
    for task in parking.worn_out(plan, now):
        yield task, str(NoteKind.PARKED), parking.giving_up(task, now, "expired").text, parking.how_to_answer(task)
    for uid, claim in sorted(plan.claims.items(), key=lambda each: (each[1].expires_at, each[0])):
        if claim.expires_at <= now and not claim.review and (held := plan.by_uid(uid)) and claim.holds(held):
            when = timestamp(claim.expires_at)
            text = f"The lease of {shorten(claim.agent, 60)} expired at {when}, and nobody has taken the task over."
            yield held, "expired", text, remedy("claim", "take it over", id=held.id, agent=YOURS)


def _reviews(plan: Plan, now: float) -> _Found:
    for task in reviews.in_review(plan):
        report, since = last_report(task)
        if not reviews.needs_approval(task):
            latest = [note.text for note in since if note.kind == NoteKind.NOTE][-1:]  # such as what is in the way
            yield task, "landing", "\n".join([*latest, how_to_go_on(task)])
        elif not plan.live_claim_on(task, now):
            text = report.text if report else "It is in review, with no report."
            send_back = remedy("reopen", "send it back", id=task.id, text=YOURS)
            yield task, "review", text, remedy("approve", "accept it", id=task.id), send_back


def _dead_ends(plan: Plan, _now: float) -> _Found:
    """Find what others need and no agent will ever be handed."""
    for top in plan.tasks:
        for task in top.with_subtasks():
            if task.status not in (Status.CANCELLED, Status.DEFERRED) or top.status is Status.DONE:
                continue
            edges = [
                (waiter.id, node.id)
                for node in task.with_subtasks()
                if node.status is not Status.DONE
                for waiter in plan.dependents(node.id)
                if _is_wanted(waiter) and _is_wanted(plan.top(waiter))
            ]
            if edges:
                edges.sort(key=lambda edge: (id_order(edge[0]), edge))
                needing = listing(dict.fromkeys(waiter for waiter, _ in edges), 10)
                revive = remedy("status", "have it worked on", id=task.id, status="pending")
                drop = remedy("undepend", "drop the edge", id=edges[0][0], dependsOn=edges[0][1])
                yield task, str(task.status), f"It is {task.status}, but needed by {needing}.", revive, drop


def _is_wanted(task: Task) -> bool:
    return task.status not in CLOSED and (task.status is not Status.DEFERRED or bool(parking.parked_by(task)))
