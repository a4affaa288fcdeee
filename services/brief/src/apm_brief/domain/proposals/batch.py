"""A reviewed proposal as one atomic batch for the task service, and what came of it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from apm_brief.domain.plans.fields import TEXTS, Fields, stored_name
from apm_brief.domain.plans.plan import Guidance, Requirement, Task
from apm_brief.domain.proposals.review import Review


@dataclass(frozen=True, slots=True)
class Create:
    ref: str
    parent: str
    fields: Fields


@dataclass(frozen=True, slots=True)
class Update:
    uid: str
    fields: Fields


@dataclass(frozen=True, slots=True)
class Delete:
    uid: str


@dataclass(frozen=True, slots=True)
class Edge:
    uid: str
    prerequisite: str
    wanted: bool


@dataclass(frozen=True, slots=True)
class FollowUp:
    known_uids: Collection[str]  # of the tasks that the plan had, to tell an edited follow-up from a new one


Change = Create | Update | Delete | Edge | Requirement | Guidance | FollowUp


@dataclass(frozen=True, slots=True)
class Expectation:
    """What was read of a task. The batch fails with CONFLICT if that no longer holds."""

    uid: str
    fields: Fields
    subtask_uids: tuple[str, ...] | None = None
    unclaimed: bool = False
    without_notes: bool = False


@dataclass(frozen=True, slots=True)
class Batch:
    changes: Sequence[Change]
    expectations: Sequence[Expectation] = ()
    project_name: str = ""
    wants_outcomes: bool = True


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one change did."""

    changed: bool
    task: Task | None = None
    requirement: Requirement | None = None
    follow_ups: Sequence[Task] = ()


@dataclass
class Difference:
    added: list[Task] = field(default_factory=list)
    changed: list[tuple[Task, list[str]]] = field(default_factory=list)
    obsolete: list[Task] = field(default_factory=list)
    left_alone: list[Task] = field(default_factory=list)
    replaced: list[Task] = field(default_factory=list)
    added_requirements: list[Requirement] = field(default_factory=list)
    changed_requirements: list[Requirement] = field(default_factory=list)
    retired_requirements: list[Requirement] = field(default_factory=list)
    present: list[Task] = field(default_factory=list)  # proposed as new, but there already
    changed_guidance: bool = False
    change_id: int = 0
    dry_run: bool = False


def batch_of(review: Review) -> Batch:
    cancelled = _cancelled(review)
    changes: list[Change] = [*review.proposal.requirements, *(Delete(task.uid) for task in review.proposal.replaced)]
    expectations = [replace(_as_read(task, untouched=True), without_notes=True) for task in review.proposal.replaced]
    for task in review.proposal.finished:
        changes.append(Update(task.uid, {"status": "done"}))
        expectations.append(_as_read(task, untouched=True))
    for step in review.steps.values():
        if step.task is None:
            keys = _bypassing(cancelled, step.dependencies)
            prerequisites = _names(review, (key for key in keys if key in review.steps or key in review.plan.by_id))
            fields = {**step.entry.edits(None), "dependencies": prerequisites, "origin": step.entry.origin}
            changes.append(Create(step.key, _names(review, [step.parent])[0] if step.parent else "", fields))
        else:
            edits = step.entry.edits(step.task)
            changes += [Update(step.task.uid, edits)] if edits else []
            untouched, split = review.proposal.spares_started or step.cancels, bool(step.entry.subtasks)
            expectations.append(_as_read(step.task, edits, untouched=untouched, with_subtasks=split))
    for task in cancelled.values():
        if not (task.id in review.steps and review.steps[task.id].cancels):
            changes.append(Update(task.uid, {"status": "cancelled"}))
            expectations.append(_as_read(task, untouched=True))
    # Edges go before others come, so that turning one round is never a cycle.
    changes += sorted(_edge_changes(review, cancelled), key=lambda edge: edge.wanted)
    discarded = _discarded(review)
    changes += (Delete(task.uid) for task in discarded)
    expectations += (Expectation(task.uid, {}, without_notes=True) for task in discarded)
    changes += review.proposal.guidance
    if review.proposal.follows_up and review.plan.requirements:
        changes.append(FollowUp({task.uid for task in review.plan.tasks}))
    return Batch(changes, expectations, review.proposal.project_name)


def _names(review: Review, keys: Iterable[str]) -> tuple[str, ...]:
    """Name tasks by uid, which still means the same task if it is moved before the batch lands."""
    return tuple(review.plan.by_id[key].uid if key in review.plan.by_id else key for key in keys)


def _as_read(task: Task, edited: Collection[str] = (), *, untouched: bool, with_subtasks: bool = False) -> Expectation:
    """Expect the texts, which a planner's work rests on, and whatever else it would overwrite."""
    fields = {name: value for name, value in task.fields.items() if name in TEXTS or name in edited}
    fields |= {"status": task.status} if untouched else {}
    subtask_uids = tuple(subtask.uid for subtask in task.subtasks) if with_subtasks else None
    return Expectation(task.uid, fields, subtask_uids, unclaimed=untouched and "." not in task.id)


def _cancelled(review: Review) -> dict[str, Task]:
    named = [step.task for step in review.steps.values() if step.task and step.cancels]
    return {task.id: task for whole in named for task in (whole, *whole.subtasks) if not task.is_closed}


def _discarded(review: Review) -> list[Task]:
    if not review.proposal.discards_drafts:
        return []
    plan = review.plan
    drafts = {
        task.id: task
        for step in review.steps.values()
        if (task := step.task) and step.cancels
        if all(any(map(each.is_outline_of, plan.guidance)) and not each.has_notes for each in (task, *task.subtasks))
    }
    return [task for task in drafts.values() if not (parent := plan.parent(task)) or parent.id not in drafts]


def _bypassing(cancelled: Mapping[str, Task], prerequisites: Iterable[str]) -> list[str]:
    """Put in each cancelled task's place what it was waiting for, so that the order of the rest holds."""
    seen: dict[str, None] = {}
    waiting = list(prerequisites)[::-1]
    while waiting:
        if (key := waiting.pop()) not in seen:
            seen[key] = None
            waiting += cancelled[key].dependencies[::-1] if key in cancelled else ()
    return [key for key in seen if key not in cancelled]


def _edge_changes(review: Review, cancelled: Mapping[str, Task]) -> Iterator[Edge]:
    plan = review.plan
    edited = (step.task for step in review.steps.values() if step.task)
    replaced = {task.id for task in review.proposal.replaced}
    for task in plan.by_id.values() if cancelled else edited:
        if task.id in cancelled or task.id in replaced or (task.is_closed and task.id not in review.steps):
            continue
        asked = review.dependencies_of(task.id)
        wanted = [key for key in asked if key not in cancelled]
        if len(wanted) < len(asked) and not plan.is_under_way(task):
            implied = {task.id, *wanted, *(before for key in wanted for before in review.dependencies_of(key))}
            inherited = [key for key in _bypassing(cancelled, asked) if key not in implied and key in plan.by_id]
            wanted += [key for key in inherited if not plan.by_id[key].is_closed]
        yield from (Edge(task.uid, key, wanted=False) for key in task.dependencies if key not in wanted)
        gained = _names(review, [key for key in wanted if key not in task.dependencies])
        yield from (Edge(task.uid, name, wanted=True) for name in gained)


def difference_of(batch: Batch, outcomes: Sequence[Outcome]) -> Difference:
    difference = Difference()
    created: set[str] = set()
    edited: dict[str, tuple[Task, list[str]]] = {}
    for change, outcome in zip(batch.changes, outcomes, strict=True):
        task = outcome.task
        if isinstance(change, Requirement):
            _note_requirement(difference, change, outcome)
        elif isinstance(change, FollowUp):
            told = {each.uid: each for each in outcome.follow_ups if each.status != "cancelled"}
            difference.obsolete += [each for each in outcome.follow_ups if each.uid not in told]
            edited |= {uid: (each, ["details"]) for uid, each in told.items() if uid in change.known_uids}
            added = {each.uid: each for each in difference.added} | told
            difference.added = [each for uid, each in added.items() if uid not in change.known_uids]
        elif isinstance(change, Guidance):
            difference.changed_guidance |= outcome.changed and change.reaches_packets
        elif task is None or not outcome.changed:
            difference.present += [task] if task and isinstance(change, Create) else []
        elif isinstance(change, Create):
            difference.added += [] if change.parent in created else [task]
            created.add(change.ref)
        elif isinstance(change, Delete):
            difference.replaced.append(task)
        elif isinstance(change, Update) and change.fields.get("status") == "cancelled":
            difference.obsolete.append(task)
        else:
            names = ["dependencies"] if isinstance(change, Edge) else map(stored_name, change.fields)
            fields = edited.setdefault(task.uid, (task, []))[1]
            fields += [name for name in names if name not in fields]
    difference.changed = list(edited.values())
    with_parent = {subtask.uid for task in difference.obsolete for subtask in task.subtasks}
    with_parent |= {task.uid for task in difference.replaced}
    difference.obsolete = [task for task in difference.obsolete if task.uid not in with_parent]
    return difference


def _note_requirement(difference: Difference, put: Requirement, outcome: Outcome) -> None:
    if outcome.changed and outcome.requirement:
        known = difference.retired_requirements if put.retired else difference.changed_requirements
        (known if put.id else difference.added_requirements).append(outcome.requirement)
