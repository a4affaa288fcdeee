"""Tells from a sync's lists whether the rules may have something new to bring in, so that an idle sync need not ask."""

from datetime import datetime
from typing import NamedTuple

from apm_plane.application.sync.context import SyncContext
from apm_plane.domain.model import NEVER, Item, stored_moment
from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import GUEST, Baseline, digest

_DUE = "due"  # among the journal's looks, until a sync of the whole plan has applied the rules
_MEMBERS = "members"  # among them too: a digest of who was no guest


class Look(NamedTuple):
    is_due: bool
    marks: dict[str, str]  # for the journal, once what is due has been brought in


def looked_until(sync: SyncContext, project_id: str) -> datetime:
    """Give the latest `updated_at` that an earlier sync saw in the project."""
    return stored_moment(sync.uow.looks.get(project_id, "")) or NEVER


def moved_outside(sync: SyncContext) -> list[Item]:
    """Give the unlinked items that have moved since an earlier sync, newest first."""
    unlinked = (item for item in _moved(sync) if item.id not in sync.linked)
    return sorted(unlinked, key=lambda item: item.updated_at, reverse=True)


def _moved(sync: SyncContext) -> list[Item]:
    since = {project_id: looked_until(sync, project_id) for project_id in sync.projects}
    return [item for item in sync.items.values() if NEVER < since[item.project_id] < item.updated_at]


async def note_new_blocker(sync: SyncContext) -> None:
    """A blocker is new only once, and the sync that finds it may apply no rules, or fail before it does."""
    if sync.rules.follows and not sync.scope.is_import:
        await sync.uow.record_looks(sync.uow.looks | {_DUE: ""})


async def look(sync: SyncContext, listed: dict[str, datetime]) -> Look:
    """`listed` has the latest `updated_at` in each project's list."""
    rules = [rule for rule in sync.rules.follows if rule.project_id in sync.projects]
    ids = {rule.id for rule in rules}
    marks = {name: mark for name, mark in sync.uow.looks.items() if name in ids or name == _MEMBERS}
    is_due = bool(ids - marks.keys()) or sync.scope.full or _DUE in sync.uow.looks or _has_candidate(sync, rules)
    # Adding an item to a module need not move the item. The one that was read longest ago comes first in `marks`.
    modules = {rule.id: rule for rule in rules if rule.module_id}
    for name in [*(modules.keys() - marks.keys())] or [each for each in marks if each in modules][:1]:
        rule = modules[name]
        members = await sync.ports.directory.group_item_ids(rule.project_id, "module", rule.module_id)
        if marks.pop(name, "") != (mark := digest(*sorted(members))):
            is_due = True
            sync.regrouped |= members
        marks[name] = mark
    guests_items = [it for it in sync.linked if GUEST in sync.task_of(it).baselines]
    # A guest's promotion moves no item either.
    if (rules and is_due) or (sync.has_spare and (rules or guests_items)):
        members = await sync.ports.directory.member_ids()
        is_due |= marks.get(_MEMBERS) != (mark := digest(*sorted(members)))
        marks[_MEMBERS] = mark
        for task in (sync.task_of(it) for it in guests_items if sync.items[it].created_by in members):
            sync.uow.put(task.with_baselines({GUEST: Baseline("", "")}))
    marks |= dict.fromkeys(sorted(ids - marks.keys()), "")
    return Look(is_due and bool(rules), marks | {name: moment.isoformat() for name, moment in listed.items()})


def _has_candidate(sync: SyncContext, rules: list[Rule]) -> bool:
    def is_wanted(item: Item) -> bool:
        return any(rule.admits(item) for rule in rules)

    if any(looked_until(sync, rule.project_id) == NEVER for rule in rules if _has_items(sync, rule)):
        return True
    new = (item for item in moved_outside(sync) if not sync.rules.had_a_task(item))
    if any(is_wanted(item) or item.parent_id in sync.linked for item in new):
        return True
    # A linked item may have only now come to match.
    parents = {it.parent_id for it in sync.items.values() if it.id not in sync.linked and not sync.rules.had_a_task(it)}
    linked = (item for item in _moved(sync) if item.id in sync.linked and is_wanted(item))
    return any(item.id in parents or ((link := sync.task_of(item.id).link) and link.blocked_by) for item in linked)


def _has_items(sync: SyncContext, rule: Rule) -> bool:
    return any(item.project_id == rule.project_id for item in sync.items.values())
