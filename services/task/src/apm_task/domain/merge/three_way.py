"""Three-way merges, field by field. Undo is one: it merges the present with the past, from the change as the base."""

from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from apm_task.domain.merge.synced_values import later_reading, plane_can_settle
from apm_task.domain.plan.field import Field, Merge
from apm_task.domain.plan.task import (
    FIELDS,
    ITEM_FACTS,
    TOP_FIELDS,
    Baseline,
    Extra,
    Header,
    PlaneLink,
    Requirement,
    Task,
)

T = TypeVar("T")
Member = TypeVar("Member", bound=Hashable)

_WHOLE = [field for field in FIELDS.values() if field.merge is Merge.WHOLE and field.name != "plane"]
_MEMBERS = [name for name, field in FIELDS.items() if field.merge is Merge.MEMBERS]
_APPROXIMATED = {field.key for field in TOP_FIELDS}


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
    merged = merge_fields(base, ours, theirs, f"task {ours.id}", clashes)
    subtasks = merge_keyed(
        (base.subtasks, ours.subtasks, theirs.subtasks),
        lambda subtask: subtask.uid,
        lambda was, mine, other: merge_task(was, mine, other, clashes),
    )
    return replace(merged, subtasks=subtasks)


def merge_fields(
    base: Task, ours: Task, theirs: Task, subject: str, clashes: list[Clash], *, between_clones: bool = False
) -> Task:
    """Merge everything but the subtasks."""
    sides = (base, ours, theirs)
    values: dict[str, Any] = {"last_subtask": max(ours.last_subtask, theirs.last_subtask)}
    stand_ins: dict[str, str | None] = {}
    winners: dict[str, Task] = {}  # of the fields that the sides disagree on
    for field in _WHOLE:
        was, mine, other = (_stored_value(side, field) for side in sides)
        if mine != other:
            winner = theirs if mine == was else ours
            if between_clones and (was not in (mine, other) or not base.plane):
                settled = plane_can_settle(field, base, ours, theirs)
                winner, was = (settled, mine) if settled else (winner, was)
            if was not in (mine, other):
                clashes.append(Clash(subject, field.key, mine[1] or mine[0], other[1] or other[0]))
            winners[field.key] = winner
            values[field.name], stand_ins[field.key] = other if winner is theirs else mine
    for name in _MEMBERS:
        values[name] = merge_members(*(getattr(side, name) for side in sides))
    was_extra, my_extra, other_extra = (
        tuple(field for field in side.extra if field[0] not in stand_ins or field[0] not in _APPROXIMATED)
        for side in sides
    )
    extra = merge_extra(was_extra, my_extra, other_extra, subject, clashes)
    return replace(
        ours,
        extra=(*extra, *((key, text) for key, text in stand_ins.items() if text is not None)),
        apm_extra=merge_extra(base.apm_extra, ours.apm_extra, theirs.apm_extra, subject, clashes),
        plane=_merge_link(base, ours, theirs, winners, subject, clashes),
        **values,
    )


def _stored_value(task: Task, field: Field) -> tuple[Any, str | None]:
    """Give a field, with the text that the file has for it if we could only approximate that. The two go together."""
    is_approximated = task.extra and field.key in _APPROXIMATED
    return getattr(task, field.name), dict(task.extra).get(field.key) if is_approximated else None


def _merge_link(
    base: Task, ours: Task, theirs: Task, winners: dict[str, Task], subject: str, clashes: list[Clash]
) -> PlaneLink | None:
    mine, other = ours.plane, theirs.plane
    if mine == other or not mine or not other or mine.item_id != other.item_id:
        return merge_value(base.plane, mine, other, subject, "plane", clashes)
    was = base.plane if base.plane and base.plane.item_id == mine.item_id else PlaneLink()
    contested = {clash.field for clash in takewhile(lambda clash: clash.subject == subject, reversed(clashes))}

    def merge_baseline(*sides: tuple[str, Baseline] | None) -> tuple[str, Baseline] | None:
        """Beside another side's value, a baseline would make the next sync overwrite an edit made in Plane."""
        name = next(filter(None, sides))[0]
        if name in contested or sides[0] not in sides[1:]:
            return sides[2] if winners.get(name) is theirs else sides[1]
        return sides[2] if sides[1] == sides[0] else sides[1]

    baselines = merge_keyed((was.baselines, mine.baselines, other.baselines), lambda each: each[0], merge_baseline)
    # Plane owns the key and the address, and the next sync brings the right ones.
    names = ("workspace", "project_id", "key", "url")
    texts = {name: getattr(other if getattr(mine, name) == getattr(was, name) else mine, name) for name in names}
    for name in ITEM_FACTS:
        changed = [link for link in (mine, other) if getattr(link, name) != getattr(was, name)]
        texts[name] = getattr(max(changed or [was], key=later_reading), name)
    extra = merge_extra(was.extra, mine.extra, other.extra, subject, clashes)
    return replace(mine, baselines=tuple(sorted(baselines, key=lambda each: each[0])), extra=extra, **texts)


def merge_header(base: Header, ours: Header, theirs: Header, clashes: list[Clash]) -> Header:
    def merge_requirement(*sides: Requirement | None) -> Requirement | None:
        was, mine, other = sides
        subject = f"requirement {next(filter(None, sides)).id}"
        if mine is None or other is None:
            return merge_value(was, mine, other, subject, "existence", clashes)
        was = was or Requirement()
        fields = {
            name: merge_value(getattr(was, name), getattr(mine, name), getattr(other, name), subject, name, clashes)
            for name in ("title", "text", "origin", "retired")
        }
        return replace(mine, extra=merge_extra(was.extra, mine.extra, other.extra, subject, clashes), **fields)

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
        guidance=merge_members(base.guidance, ours.guidance, theirs.guidance),
        sync_rules=merge_members(base.sync_rules, ours.sync_rules, theirs.sync_rules),
        **values,
    )


def same_content(one: Task, other: Task) -> bool:
    """Compare two tasks, leaving aside how they were stored, who claimed them and how they are numbered."""
    return one == other or _content(one) == _content(other)


def _content(task: Task) -> Task:
    return replace(task, id="", key_order=(), last_subtask=0, attempts=(), subtasks=tuple(map(_content, task.subtasks)))
