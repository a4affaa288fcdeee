"""What only Plane decides about a task: whose work it is, its labels and its due date.

Names cost requests, so the link keeps them, with a digest of the ids that they stand for.
"""

from collections.abc import Iterable
from dataclasses import replace

from apm_plane.application.sync.context import Ports, SyncContext
from apm_plane.domain.model import SOURCE, Item, Project, User
from apm_plane.domain.names import names_by_id
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.rules import Rules
from apm_plane.domain.sync.tasks import ASSIGNEES, EXTERNAL_ID, GONE, GUEST, LABELS, Baseline, Task, digest
from apm_text import shorten

_NONE = Baseline("", "")


async def take_facts(sync: SyncContext, item: Item) -> None:
    was = sync.task_of(item.id)
    # Another clone's key may have judged whose it is, or a person's item may have been put in a rule's module.
    is_doubted = sync.is_doubted(was.uid) or (item.id in sync.regrouped and was.mark(ASSIGNEES).local)
    doubted = was.with_baselines({ASSIGNEES: _NONE}) if is_doubted else was
    task = await with_facts(sync.ports, sync.rules, sync.projects[item.project_id], doubted, item)
    if task == was:
        return
    people = _shown(task)["assignedTo"]
    if _is_held_back(task) and not _is_held_back(was):
        sync.uow.warn_once_saved(notices.guest_reassigned(task))
    if people and was.is_claimed:
        change = f"assigned to {people}"
        sync.uow.warn_once_saved(notices.claim_ended(was, change, is_preview=sync.is_preview))
        # A claim that Plane never saw must not move the person's item.
        task = replace(task, ended="taken", status="pending" if was.mark("status").local == "pending" else was.status)
    elif _shown(was)["assignedTo"] and not people and item.assignee_ids and task.status == "in-progress":
        task = replace(task, status="pending")  # in progress with no claim, it would still count as the person's
        if task.mark("status").remote == item.state_id:
            task = task.with_baselines({"status": Baseline("pending", item.state_id)})
    before, after = _shown(was), _shown(task)
    sync.uow.put(
        task, *(Change(task.uid, "update", it, before[it], after[it]) for it in after if before[it] != after[it])
    )


async def with_facts(ports: Ports, rules: Rules, project: Project, task: Task, item: Item) -> Task:
    is_foreign = item.external_id and (item.external_source, item.external_id) != (SOURCE, task.uid)
    marks = {
        ASSIGNEES: await _assignees(ports, rules, project, task, item),
        LABELS: await _labels(ports, project, task, item),
        EXTERNAL_ID: Baseline(item.external_source, item.external_id) if is_foreign else _NONE,
        GONE: _NONE,
    }
    if marks[LABELS] != task.mark(LABELS):  # labels that were given in the plan stay
        old, new = task.mark(LABELS).local.splitlines(), marks[LABELS].local.splitlines()
        kept = [label for label in task.labels if label in new or label not in old]
        task = replace(task, labels=tuple(dict.fromkeys([*kept, *(label for label in new if label not in old)])))
    has_images = "<image-component" in item.description_html or "<img" in item.description_html
    return task.with_baselines(marks).with_link(
        assigned_to=marks[ASSIGNEES].local, due=item.target_date, has_images=has_images
    )


async def is_a_guests(ports: Ports, item: Item) -> bool:
    """Whoever is not known as a member counts as a guest, except the key's owner."""
    if not item.created_by:
        return False
    creator = (await ports.directory.workspace_people()).get(item.created_by)
    return creator.is_guest if creator else item.created_by != (await ports.directory.me()).id


async def with_creator(ports: Ports, task: Task, item: Item) -> Task:
    return task.with_baselines({GUEST: Baseline("", item.created_by) if await is_a_guests(ports, item) else _NONE})


async def is_for_agents(ports: Ports, rules: Rules, item: Item) -> bool:
    handing_over = rules.handing_over(item)
    if not item.assignee_ids or not all(rule.groups for rule in handing_over):
        return True
    if (await ports.directory.me()).id in item.assignee_ids:
        return True
    return any([await ports.is_in_groups(rule, item) for rule in handing_over])


async def _assignees(ports: Ports, rules: Rules, project: Project, task: Task, item: Item) -> Baseline:
    """A guest can reassign their own item. That gives agents no work until someone else edits it."""
    held = Baseline(task.link.assigned_to if task.link else "", f"{GUEST} {item.updated_at.isoformat()}")
    if task.mark(ASSIGNEES) == held:
        return held
    now = await _as_assigned(ports, rules, project, task, item)
    is_handed_over_by_creator = held.local and not now.local and item.updated_by == item.created_by
    return held if is_handed_over_by_creator and await is_a_guests(ports, item) else now


def _is_held_back(task: Task) -> bool:
    return task.mark(ASSIGNEES).remote.startswith(GUEST)


async def _as_assigned(ports: Ports, rules: Rules, project: Project, task: Task, item: Item) -> Baseline:
    if not item.assignee_ids:
        return _NONE
    handing_over = rules.handing_over(item)
    source = digest(*sorted(item.assignee_ids), "", *sorted(rule.id for rule in handing_over))
    # A person's item may yet be put in a rule's cycle or module, which shows only in that it moves.
    until_moved = digest(source, item.updated_at.isoformat()) if handing_over else source
    judged, _, named = task.mark(ASSIGNEES).remote.partition(" ")
    is_renamed = task.mark(ASSIGNEES).local and item.assignees and named != _digest_of_names(item.assignees)
    if judged in (source, until_moved) and not is_renamed:
        return task.mark(ASSIGNEES)
    if await is_for_agents(ports, rules, item):
        return Baseline("", source)
    known = await ports.directory.people_by_id(project, item.assignee_ids) | {it.id: it for it in item.assignees}
    names = names_by_id(known.values())
    people = ", ".join(sorted(names.get(each) or "someone" for each in item.assignee_ids))
    named = _digest_of_names(known[each] for each in item.assignee_ids if each in known)
    return Baseline(shorten(people, 200), f"{until_moved} {named}")


def _digest_of_names(people: Iterable[User]) -> str:
    return digest(*sorted(each.display_name for each in people))


async def _labels(ports: Ports, project: Project, task: Task, item: Item) -> Baseline:
    source = digest(*sorted(item.label_ids)) if item.label_ids else ""
    if task.mark(LABELS).remote == source and not item.labels:
        return task.mark(LABELS)
    known = item.labels or (await ports.directory.labels(project, fresh=True) if item.label_ids else ())
    names = (" ".join(each.name.split()) for each in known if each.id in item.label_ids)
    return Baseline("\n".join(sorted(filter(None, names))), source)


def _shown(task: Task) -> dict[str, str]:
    assert task.link
    link = task.link
    return {"assignedTo": link.assigned_to, "labels": ", ".join(task.labels), "due": link.due, "status": task.status}
