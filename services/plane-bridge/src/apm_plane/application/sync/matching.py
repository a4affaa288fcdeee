"""Lists the projects' items, and ties them to tasks: by link, or by external id where a link is missing."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import replace

from apm_errors import YOURS, ApmError, Code, again, listing, remedy
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.newcomers import looked_until
from apm_plane.application.sync.recovering import let_creates_finish, recover_writes
from apm_plane.domain.errors import NO_ACCESS
from apm_plane.domain.model import SOURCE, Item, Project
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.descriptions import fingerprint
from apm_plane.domain.sync.fields import FIELDS
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import CLOSED, GONE, LABELS, PUBLISHED, Baseline, Task

ITEM_FIELDS = ["sequence_id", "project", "updated_at", "external_source", "external_id"]
ITEM_FIELDS += ["assignees", "labels", "target_date", "created_by", "updated_by"]
ITEM_FIELDS += [each.plane_name for each in FIELDS.values()]


async def match_items(sync: SyncContext) -> None:
    await _choose_projects(sync)
    await let_creates_finish(sync)
    for project in list(sync.projects.values()):
        await _list(sync, project)
    sync.target = sync.target and sync.projects[sync.target.id]  # its identifier may be new
    _tie_by_link(sync)
    _tie_by_external_id(sync)
    _remember_target(sync)
    recover_writes(sync)
    _report_unsynced(sync)
    linked = [sync.items[item_id] for item_id in sync.linked]
    await asyncio.to_thread(lambda: [fingerprint(item.description_html) for item in linked])  # off the event loop


def published(sync: SyncContext, task: Task) -> Task:
    """Note that the plan's tasks go to this task's project, if someone has said so."""
    is_named = sync.scope.is_whole and task.link and sync.target and sync.target.id == task.link.project_id
    return task.with_baselines({PUBLISHED: Baseline("plan", "")}) if is_named else task


def _remember_target(sync: SyncContext) -> None:
    """Naming a project counts for later tasks too, though there may be no item to make now."""
    there = [sync.task_of(it) for it in sync.linked if sync.target and sync.items[it].project_id == sync.target.id]
    if there and not any(PUBLISHED in task.baselines for task in there):
        sync.uow.put(published(sync, there[0]))


def adopt(sync: SyncContext, task: Task, project: Project, item: Item) -> None:
    """Link a task to the item that has its uid. With no baselines, any difference is a conflict."""
    link = sync.ports.link_to(project, item)
    sync.uow.put(published(sync, replace(task, link=link)), Change(task.uid, "link", after=link.key))
    sync.items[item.id], sync.linked[item.id] = item, task.uid


async def _choose_projects(sync: SyncContext) -> None:
    """The links know their projects, which saves asking Plane."""
    slug, name = sync.ports.directory.plane.slug, sync.scope.project
    links = [task.link for task in sync.uow.tasks.values() if task.link and task.link.is_valid]
    votes = Counter((link.project_id, link.identifier) for link in links if link.workspace == slug)
    for (project_id, identifier), _ in votes.most_common():  # so that one mistyped key renames no others
        sync.projects.setdefault(project_id, Project(project_id, identifier, identifier))
    for rule in sync.rules.follows if sync.scope.is_whole else ():
        sync.projects.setdefault(rule.project_id, Project(rule.project_id, rule.project, rule.project))
    own = list(sync.projects.values())
    for blocker in (each for link in links if link.workspace == slug for each in link.outsiders.values()):
        if identifier := blocker.key.rpartition("-")[0]:
            sync.projects.setdefault(blocker.project_id, Project(blocker.project_id, identifier, identifier))
    earlier = {link.project_id for link in links if PUBLISHED in link.baselines}
    known = [it for it in own if (name.upper() in (it.identifier, it.id.upper()) if name else it.id in earlier)]
    if len(known) == 1:
        sync.target = known[0]
    elif name:
        sync.target = await sync.ports.directory.project(name)
        sync.projects[sync.target.id], sync.has_spare = sync.target, False
    elif (known or not own or sync.scope.ids) and any(map(sync.needs_item, sync.uow.tasks.values())):
        choices = known or await sync.ports.directory.projects(fresh=True)
        identifiers = sorted(each.identifier for each in choices if each.joined and not each.archived)
        message = f"New items need a Plane project. The choices are: {listing(identifiers) or 'none'}."
        choose = again("name one", project=YOURS)
        raise ApmError(Code.INVALID_ARGUMENT, message, choose, argument="project", valid=identifiers[:500])


async def _list(sync: SyncContext, project: Project) -> None:
    sync.ports.progress(1, f"Reading the items of {project.identifier}")
    directory = sync.ports.directory
    tasks = [task for task in sync.uow.tasks.values() if task.link and task.link.project_id == project.id]
    links = [task.link for task in sync.uow.tasks.values() if task.link]
    unseen = {task.link.item_id for task in tasks if task.link and GONE not in task.baselines}
    unseen |= {
        it for link in links for it, each in link.outsiders.items() if each.key and each.project_id == project.id
    }
    is_all_linked = not (sync.target and any(map(sync.needs_item, sync.uow.tasks.values())))
    # An item of any age may have come to match a rule, or have been restored.
    is_followed = sync.scope.is_whole and any(rule.project_id == project.id for rule in sync.rules.follows)
    by_change = is_followed or any(GONE in task.baselines for task in tasks)
    order, since = "-updated_at" if by_change else "-sequence_id", looked_until(sync, project.id)
    try:
        async with directory.explaining(project.id):
            async for page in directory.plane.item_pages(project.id, ITEM_FIELDS, order, named=_names_held(tasks)):
                sync.report.requests += 1
                if page and page[0].identifier:
                    sync.projects[project.id] = replace(project, identifier=page[0].identifier)
                sync.items |= {item.id: item for item in page}
                unseen -= {item.id for item in page}
                if is_all_linked and not unseen and (not by_change or any(it.updated_at <= since for it in page)):
                    break  # older items are of no concern
    except ApmError as error:
        if error.code not in NO_ACCESS or project is sync.target:
            raise
        del sync.projects[project.id]
        for rule in (each for each in sync.rules.follows if is_followed and each.project_id == project.id):
            sync.report.warn(notices.rule_out_of_reach(rule, error.message))
        if tasks := [task for task in tasks if task.uid in sync.wanted]:
            sync.report.warn(notices.out_of_reach(tasks, error.message, *error.remedies))


def _names_held(tasks: list[Task]) -> list[str]:
    """Give the fields whose names the plan has copied, and which may have changed since."""
    has_labels = any(LABELS in task.baselines for task in tasks)
    has_people = any(task.link and task.link.assigned_to for task in tasks)
    return ["project", *["labels"] * has_labels, *["assignees"] * has_people]


def _tie_by_link(sync: SyncContext) -> None:
    by_item = defaultdict[str, list[Task]](list)
    for task in sync.uow.tasks.values():
        if task.link and task.link.item_id in sync.items:
            by_item[task.link.item_id].append(task)
    for item_id, tasks in by_item.items():
        if len(tasks) > 1:
            sync.report.warn(notices.shared_item(tasks))
            continue
        sync.linked[item_id] = tasks[0].uid
        link = sync.ports.link_to(sync.projects[sync.items[item_id].project_id], sync.items[item_id])
        was = tasks[0].link  # which may be damaged, or from before the project or workspace was renamed
        if was and (was.workspace, was.project_id, was.key) != (link.workspace, link.project_id, link.key):
            sync.uow.put(
                tasks[0].with_link(workspace=link.workspace, project_id=link.project_id, key=link.key, url=link.url)
            )


def _tie_by_external_id(sync: SyncContext) -> None:
    taken = {task.link.item_id for task in sync.uow.tasks.values() if task.link}
    interrupted = {intent.uid for intent in sync.uow.earlier_intents}
    holders = defaultdict[str, list[Item]](list)
    for item in sorted(sync.items.values(), key=lambda item: item.number):  # so that all clones choose the same
        is_wanted = item.external_id in sync.wanted or item.external_id in interrupted
        if item.external_source == SOURCE and is_wanted and item.id not in taken:
            holders[item.external_id].append(item)
    for uid, items in holders.items():
        if (task := sync.uow.tasks.get(uid)) is None:
            continue
        if not task.link or is_gone(sync, task):
            item = items.pop(0)
            adopt(sync, task, sync.projects[item.project_id], item)
        if items:
            sync.report.warn(notices.duplicates(sync.uow.tasks[uid], [sync.key_of(item.id) for item in items]))


def is_gone(sync: SyncContext, task: Task) -> bool:
    link = task.link
    return bool(link and (link.project_id in sync.projects or not link.is_valid) and link.item_id not in sync.items)


def _report_unsynced(sync: SyncContext) -> None:
    slug = sync.ports.directory.plane.slug
    tasks = [task for task in sync.uow.tasks.values() if task.uid in sync.wanted]
    if damaged := [task for task in tasks if task.link and not task.link.is_valid]:
        remedies = remedy("sync apply", "find their items", project=YOURS), notices.unlinking(damaged, "drop a link")
        sync.report.warn(notices.out_of_reach(damaged, "Their links are damaged.", *remedies))
        tasks = [task for task in tasks if task.link and task.link.is_valid]
    if not sync.target and (local := [it for it in tasks if sync.needs_item(it) and it.status not in CLOSED]):
        sync.report.warn(notices.not_published(local))
    for workspace in sorted({task.link.workspace for task in tasks if task.link} - {slug}):
        elsewhere = [task for task in tasks if task.link and task.link.workspace == workspace]
        there = remedy("sync apply", "sync them", slug=workspace)
        sync.report.warn(notices.out_of_reach(elsewhere, f"They are in the workspace {workspace}.", there))
