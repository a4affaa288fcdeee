"""Linking and unlinking one task, and settling its conflicts."""

from collections.abc import Mapping
from dataclasses import replace

from apm_errors import YOURS, ApmError, Code, Notice, again, remedy
from apm_plane.application.reading import find_item
from apm_plane.application.sync.context import Ports, Scope, find_task
from apm_plane.application.sync.syncing import Outcome, synchronise
from apm_plane.domain.errors import NO_ACCESS, PlaneCode, ignoring
from apm_plane.domain.keys import Key, parse_address
from apm_plane.domain.model import SOURCE, Item, ItemFields, ItemRef
from apm_plane.domain.sync.edges import NO_EDGES
from apm_plane.domain.sync.fields import Side
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.rules import UNLINKED, Rule, taken
from apm_plane.domain.sync.tasks import Link, Task

_BY_TASK = again("name one task", id=YOURS)

Target = Key | ItemRef


async def link(ports: Ports, task_id: str, target: Target, keep: Mapping[str, Side]) -> Outcome:
    """With `keep`, sync the task too. Without, say what syncing it would do."""
    tasks = await _read(ports)
    task, named = find_task(tasks, task_id), await find_item(ports.directory, target)
    item = named.item
    is_new = not task.link or task.link.item_id != item.id
    if is_new:
        _check_both_are_free(tasks, task, item, named.key)
    if not item.external_id:  # another tool's id stays, since that tool may need it
        await _set_external_id(ports, task, named.ref)
    if is_new:
        is_untouched = not (item.external_source or item.external_id)  # so people made whatever blockers it has
        linked = replace(task, link=ports.link_to(named.project, item))
        await ports.plan.update([(task, linked.with_edges(NO_EDGES) if is_untouched else linked)], taken([item]))
    scope = Scope(ids=[task.uid], with_subtasks=False, keep=keep)
    return (await synchronise(ports if keep else replace(ports, journal=None), scope))._replace(subject=task.uid)


async def unlink(ports: Ports, task_id: str, key: str) -> Outcome:
    tasks = await _read(ports)
    task, result = _subject(tasks, task_id, key), Report()
    if task.link and task.link.is_valid:
        if task.link.workspace != ports.directory.plane.slug:
            message = f"{task.link.key} is in the workspace {task.link.workspace}."
            there = again("unlink it there", slug=task.link.workspace)
            raise ApmError(Code.INVALID_ARGUMENT, message, there, argument="slug")
        try:
            await _clear_external_id(ports, task, task.link)
        except ApmError as error:
            if error.code not in NO_ACCESS:
                raise
            message = f"{task.link.key} is out of reach, so it keeps the task's uid. A sync that can see it links it."
            result.warn(Notice("LINK_OUT_OF_REACH", message))
    if task.link:
        tasks[task.uid] = replace(task, link=None)
        rule = Rule(UNLINKED, task_uid=task.uid, item_id=task.link.item_id)
        await ports.plan.update([(task, tasks[task.uid])], [rule])
    return Outcome(result, tasks, is_preview=False, subject=task.uid)


async def resolve(ports: Ports, task_id: str, key: str, keep: Mapping[str, Side]) -> Outcome:
    task = _subject(await _read(ports), task_id, key)
    if not task.link:
        message = f"Task {task.id} is not linked to an item, so it has no conflict."
        raise ApmError(PlaneCode.NOT_LINKED, message, remedy("sync link", "link it", id=task.id, key=YOURS), id=task.id)
    outcome = await synchronise(ports, Scope(ids=[task.uid], with_subtasks=False, keep=keep))
    return outcome._replace(subject=task.uid)


async def _read(ports: Ports) -> dict[str, Task]:
    return {task.uid: task for task in await ports.plan.read()}


def _subject(tasks: Mapping[str, Task], task_id: str, key: str) -> Task:
    target = parse_address(key).target if key else None
    if not task_id and not target:
        raise ApmError(Code.INVALID_ARGUMENT, "No task or item is named.", _BY_TASK, missing=["id"])
    among = [find_task(tasks, task_id)] if task_id else list(tasks.values())
    found = [task for task in among if not target or (task.link and _is_item_of(target, task.link))]
    if not found:
        who = f"Task {task_id} is not" if task_id else "No task is"
        what = target if isinstance(target, Key) else "that item"
        by_task = again("go by the task alone", id=task_id or YOURS, key=None)
        raise ApmError(PlaneCode.NOT_LINKED, f"{who} linked to {what}.", by_task)
    if len(found) > 1:
        raise ApmError(Code.AMBIGUOUS_ID, f"Tasks {', '.join(task.id for task in found)} have that item.", _BY_TASK)
    return found[0]


def _is_item_of(target: Target, link: Link) -> bool:
    return target == link.ref or str(target) == link.key


def _check_both_are_free(tasks: Mapping[str, Task], task: Task, item: Item, key: str) -> None:
    if task.link:
        raise _taken(f"Task {task.id} is linked to {task.link.key}.", task, is_linked=True)
    for other in tasks.values():
        if other.link and other.link.item_id == item.id:
            raise _taken(f"{key} is linked to task {other.id}.", other, is_linked=True)
        if other is not task and (item.external_source, item.external_id) == (SOURCE, other.uid):
            raise _taken(f"{key} was made for task {other.id}.", other, is_linked=False)


def _taken(message: str, holder: Task, *, is_linked: bool) -> ApmError:
    finding = () if is_linked else (remedy("sync apply", "link those two first", id=holder.id),)
    return ApmError(Code.CONFLICT, message, *finding, remedy("sync unlink", "part them", id=holder.id), id=holder.id)


async def _set_external_id(ports: Ports, task: Task, ref: ItemRef) -> None:
    with ignoring(PlaneCode.EXTERNAL_ID_TAKEN):
        async with ports.directory.explaining(ref.project_id):
            await ports.directory.plane.update_item(ref, ItemFields(external_source=SOURCE, external_id=task.uid))
            return
    raise _taken(f"Task {task.id} has an item in that project already.", task, is_linked=False)


async def _clear_external_id(ports: Ports, task: Task, link: Link) -> None:
    """With it, the next sync would link the two again. The source stays, to show that the item once had a task."""
    plane, item = ports.directory.plane, None
    with ignoring(PlaneCode.ISSUE_NOT_FOUND):
        item = (await plane.item(link.ref)).item
    item = item or await plane.item_by_external_id(link.project_id, SOURCE, task.uid)  # this finds an archived one
    if item and (item.id, item.external_source, item.external_id) == (link.item_id, SOURCE, task.uid):
        await plane.update_item(link.ref, ItemFields(external_id=""))
