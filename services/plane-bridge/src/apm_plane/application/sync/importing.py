"""Makes linked tasks of items, with their children and blockers."""

from dataclasses import replace

from apm_plane.application.reading import find_item
from apm_plane.application.sync.context import Ports, Scope
from apm_plane.application.sync.facts import with_facts
from apm_plane.application.sync.family import Family
from apm_plane.application.sync.syncing import Outcome, synchronise
from apm_plane.domain.keys import Key
from apm_plane.domain.model import Item, ItemRef
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.edges import NO_EDGES
from apm_plane.domain.sync.fields import FIELDS, TWO_WAY, Pair
from apm_plane.domain.sync.report import Change, Report
from apm_plane.domain.sync.rules import taken
from apm_plane.domain.sync.tasks import Task

_REQUESTS_FOR_EACH = 5  # its blockers, comments and attachments, then reading it and writing its external id


async def import_item(ports: Ports, target: Key | ItemRef) -> Outcome:
    """Repeating it adds only what is new."""
    root = await find_item(ports.directory, target)
    family = Family(ports, await ports.plan.read(missing_ok=True), await ports.rules(), is_named=True)
    await family.items_of(root.project)
    await family.gather(root.item, is_asked_for=True)
    return (await bring_in(ports, family, root.project.id))._replace(subject=family.uid_of(root.item))


async def bring_in(ports: Ports, family: Family, project_id: str = "") -> Outcome:
    """A preview only names the new tasks."""
    drafts = await _drafts(ports, family)
    if ports.journal is None:
        outcome = Outcome(Report(), {draft.uid: draft for draft in drafts}, is_preview=True)
        outcome.report.requests = _REQUESTS_FOR_EACH * len(drafts)
    else:
        if drafts:
            await ports.plan.add(drafts, taken(family.new_items()))
        if relinked := [(task, _linked(ports, family, task, item)) for task, item in family.unlinked()]:
            await ports.plan.update(relinked)
        scope = Scope(
            project_id,
            [family.uid_of(item) for item in family.members.values()],
            with_subtasks=False,
            is_import=True,
            imported={draft.uid for draft in drafts},
            known_relations=family.relations,
        )
        outcome = await synchronise(ports, scope)  # which adds the dependencies, and keeps cycles out
    outcome.report.from_plane[:0] = [change for draft in drafts for change in _arrival(draft)]
    if begun := [outcome.tasks.get(draft.uid, draft) for draft in drafts if _is_begun(draft)]:
        outcome.report.warn(notices.already_started(begun))
    for notice in family.warnings():
        outcome.report.warn(notice)
    return outcome


def _arrival(draft: Task) -> list[Change]:
    """A person's item comes in only to block others, and must not look like work for agents."""
    people = draft.link.assigned_to if draft.link else ""
    return [Change(draft.uid, "create"), *[Change(draft.uid, "update", "assignedTo", "", people)] * bool(people)]


async def _drafts(ports: Ports, family: Family) -> list[Task]:
    """Each child is an item of its own, which may be blocked or a person's, so agents get them one by one."""
    drafts = [await _draft(ports, family, item) for item in family.new_items()]
    free = (it for it in drafts if it.status in ("pending", "in-progress") and it.link and not it.link.assigned_to)
    epics = {draft.parent for draft in free}
    drafts = [_offered(replace(it, is_epic=it.uid in epics), family) for it in drafts]
    return sorted(drafts, key=lambda draft: bool(draft.parent))


def _is_begun(draft: Task) -> bool:
    """Say whether only its started state keeps it from agents."""
    return draft.status == "in-progress" and not draft.is_epic and not (draft.link and draft.link.assigned_to)


def _offered(draft: Task, family: Family) -> Task:
    """Whoever gives agents a started item wants it done."""
    is_handed_over = _is_begun(draft) and draft.link and family.is_handed_over(draft.link.item_id)
    return draft.offered_in_place() if is_handed_over else draft


async def _draft(ports: Ports, family: Family, item: Item) -> Task:
    project, (parent, parent_id) = family.projects[item.project_id], await family.place_of(item)
    task = _linked(ports, family, Task("", family.uid_of(item), "", parent=parent), item)
    pair = Pair(task, item, parent_id).after_taking(TWO_WAY, await ports.lookups(project, item, FIELDS))
    # New items start in the backlog, and whoever asks for one wants it done.
    if pair.task.status == "deferred" and item.id in family.asked_for and (family.is_named or not parent):
        pair = replace(pair, task=replace(pair.task, status="pending"))
    task = await with_facts(ports, family.rules, project, pair.task.with_baselines(pair.baselines([*pair.now])), item)
    # Until its dependencies follow, this keeps an agent from taking it.
    return task.with_link(edges=NO_EDGES, blocked_by=await family.open_blockers(item))


def _linked(ports: Ports, family: Family, task: Task, item: Item) -> Task:
    return replace(task, link=ports.link_to(family.projects[item.project_id], item))
