"""Three-way merges, field by field. Undo is one: it merges the present with the past, from the change as the base."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from apm_task.domain.fields import stored_name
from apm_task.domain.task import Extra, Header, Requirement, Task

T = TypeVar("T")
Member = TypeVar("Member", bound=Hashable)

SINGLE_FIELDS = (
    "id",
    "title",
    "description",
    "status",
    "priority",
    "details",
    "test_strategy",
    "origin",
    "complexity",
    "plane",
)
SET_FIELDS = ("dependencies", "requirements", "notes")
EXTRA_FIELDS = ("extra", "apm_extra")


class Clash(NamedTuple):
    """Both sides changed this, differently. The merge keeps ours."""

    subject: str  # such as "task 4"
    field: str  # "existence" if one side removed what the other changed
    ours: object
    theirs: object


def merge_value(base: T, ours: T, theirs: T, subject: str, field: str, clashes: list[Clash]) -> T:
    if theirs in (base, ours):
        return ours
    if ours != base:
        clashes.append(Clash(subject, field, ours, theirs))
        return ours
    return theirs


def merge_members(base: Sequence[Member], ours: Sequence[Member], theirs: Sequence[Member]) -> tuple[Member, ...]:
    """Keep what either side added, each after the member that it follows there, and drop what either removed."""
    if ours == base:
        return tuple(theirs)
    removed, known = set(base) - set(theirs), {*base, *ours}
    merged = [member for member in ours if member not in removed]
    present = set(merged)
    added_after: dict[Member | None, list[Member]] = {}
    anchor: Member | None = None
    for member in theirs:
        if member in present:
            anchor = member
        elif member not in known:
            added_after.setdefault(anchor, []).append(member)
    return (*added_after.get(None, ()), *(each for member in merged for each in (member, *added_after.get(member, ()))))


def merge_keyed(
    sides: tuple[Sequence[T], Sequence[T], Sequence[T]],
    key: Callable[[T], str],
    merge_one: Callable[[T | None, T | None, T | None], T | None],
) -> tuple[T, ...]:
    """Merge lists of things that have keys. The sides are base, ours and theirs."""
    base, ours, theirs = ({key(each): each for each in side} for side in sides)
    # A clash may keep what one side removed, hence the keys after the merged ones.
    keys = dict.fromkeys([*merge_members(list(base), list(ours), list(theirs)), *ours, *theirs])
    merged = (merge_one(base.get(each), ours.get(each), theirs.get(each)) for each in keys)
    return tuple(each for each in merged if each is not None)


def merge_extra(base: Extra, ours: Extra, theirs: Extra, subject: str, clashes: list[Clash]) -> Extra:
    def merge_one(*sides: tuple[str, str] | None) -> tuple[str, str] | None:
        return merge_value(sides[0], sides[1], sides[2], subject, next(filter(None, sides))[0], clashes)

    return merge_keyed((base, ours, theirs), lambda field: field[0], merge_one)


def merge_task(base: Task | None, ours: Task | None, theirs: Task | None, clashes: list[Clash]) -> Task | None:
    if ours is None or theirs is None:
        survivor = ours or theirs
        if survivor is None or base is None:
            return survivor
        if not same_content(base, survivor):
            clashes.append(Clash(f"task {survivor.id}", "existence", ours, theirs))
            return ours
        return None
    base = base or Task(ours.id, ours.uid, "")
    subject = f"task {ours.id}"
    values: dict[str, Any] = {"last_subtask": max(ours.last_subtask, theirs.last_subtask)}
    for name in (*SINGLE_FIELDS, *SET_FIELDS, *EXTRA_FIELDS):
        was, mine, other = getattr(base, name), getattr(ours, name), getattr(theirs, name)
        if other == was:
            continue
        if name in SET_FIELDS:
            values[name] = merge_members(was, mine, other)
        elif name in EXTRA_FIELDS:
            values[name] = merge_extra(was, mine, other, subject, clashes)
        else:
            values[name] = merge_value(was, mine, other, subject, stored_name(name), clashes)
    values["subtasks"] = merge_keyed(
        (base.subtasks, ours.subtasks, theirs.subtasks),
        lambda subtask: subtask.uid,
        lambda was, mine, other: merge_task(was, mine, other, clashes),
    )
    return replace(ours, **values)


def merge_header(base: Header, ours: Header, theirs: Header, clashes: list[Clash]) -> Header:
    def merge_requirement(*sides: Requirement | None) -> Requirement | None:
        return merge_value(sides[0], sides[1], sides[2], f"requirement {next(filter(None, sides)).id}", "text", clashes)

    values: dict[str, Any] = {
        name: merge_extra(getattr(base, name), getattr(ours, name), getattr(theirs, name), "the plan", clashes)
        for name in ("extra", "metadata_extra", "apm_extra")
    }
    requirements = (base.requirements, ours.requirements, theirs.requirements)
    return replace(
        ours,
        project_name=merge_value(
            base.project_name, ours.project_name, theirs.project_name, "the plan", "projectName", clashes
        ),
        requirements=merge_keyed(requirements, lambda each: each.id, merge_requirement),
        **values,
    )


def same_content(one: Task, other: Task) -> bool:
    """Compare two tasks, leaving aside how they were stored and which subtask numbers they have used up."""
    return one == other or _content(one) == _content(other)


def _content(task: Task) -> Task:
    return replace(task, key_order=(), last_subtask=0, subtasks=tuple(map(_content, task.subtasks)))
