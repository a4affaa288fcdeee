"""A whole sync: list the items, read the comments and blockers that may have changed, then merge task by task."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from apm_errors import ApmError, Code, Notice
from apm_plane.application.sync import departures
from apm_plane.application.sync.blockers import stale_items, take_blockers
from apm_plane.application.sync.context import Ports, Scope, SyncContext, find_task
from apm_plane.application.sync.echoes import Echoes
from apm_plane.application.sync.facts import take_facts
from apm_plane.application.sync.hearing import hear
from apm_plane.application.sync.matching import match_items
from apm_plane.application.sync.newcomers import Look, look
from apm_plane.application.sync.outsiders import weigh_outsiders
from apm_plane.application.sync.rechecking import recheck
from apm_plane.application.sync.reconciling import Reconciler
from apm_plane.application.sync.refreshing import fetch_items, give_back_unless_free
from apm_plane.application.sync.unit_of_work import UnitOfWork
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.fields import FIELDS
from apm_plane.domain.sync.graph import Graph
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import Task

_MAX_ROUNDS = 5
_PLAN_MOVED_ON = (Code.CONFLICT, Code.CIRCULAR_DEPENDENCY, Code.TASK_NOT_FOUND)
_ABOUT_ONE_TASK = (PlaneCode.PLANE_REJECTED, PlaneCode.STATE_NOT_FOUND, PlaneCode.EXTERNAL_ID_TAKEN)
_TASKS_BETWEEN_PAUSES = 100
_MAX_WARNINGS_IN_AN_ERROR = 20


class Outcome(NamedTuple):
    report: Report
    tasks: Mapping[str, Task]  # by uid, as the sync left them
    is_preview: bool
    subject: str = ""  # the uid of the task that the call was about
    look: Look | None = None  # of a sync of the whole plan
    rule: Rule | None = None  # that the call was about


async def synchronise(ports: Ports, scope: Scope) -> Outcome:
    """If an agent changes a field that is being taken from Plane, nothing is overwritten, and the sync starts again."""
    result = Report()
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        uow = UnitOfWork(ports.plan, await ports.plan.read(), ports.journal, result)
        if scope.refresh:
            scope = replace(scope, ids=[find_task(uow.tasks, scope.ids[0]).uid])
        sync = SyncContext(ports, scope, uow, result, scope.uids(uow.tasks), await ports.rules())
        try:
            found = await _run(sync)
            break
        except ApmError as error:
            if error.code not in _PLAN_MOVED_ON or not rounds_left:
                with suppress(ApmError):  # the journal has whatever can't be saved
                    await uow.save()
                raise _with_advice(error, result.completed_part().warnings) from None
        result = result.completed_part()
    return Outcome(result, uow.tasks, sync.is_preview, look=found)


async def refresh(ports: Ports, task_id: str, step: Literal["read", "send"], *, is_just_claimed: bool) -> Outcome:
    """Sync what matters to one task's agent, in a few requests."""
    return await synchronise(ports, Scope(ids=[task_id], refresh=step, is_just_claimed=is_just_claimed))


async def _run(sync: SyncContext) -> Look | None:
    await (fetch_items(sync) if sync.scope.refresh else match_items(sync))
    listed: dict[str, datetime] = {}
    for item in sync.items.values():
        listed[item.project_id] = max(item.updated_at, listed.get(item.project_id, item.updated_at))
    claimed = sync.uow.tasks[sync.scope.ids[0]] if sync.scope.is_just_claimed else None
    await departures.settle_departures(sync)
    stale = await stale_items(sync)
    sync.stale = {item.id for item in stale}
    await hear(sync)
    sync.has_spare &= not stale
    await take_blockers(sync, [*stale, *await recheck(sync)])
    await weigh_outsiders(sync)
    found = await look(sync, listed) if sync.scope.is_whole else None
    if claimed:
        await give_back_unless_free(sync, claimed)
    echoes = Echoes(sync)
    reconciler = Reconciler(sync, echoes)
    order = [uid for uid in Graph(sync.uow.tasks).in_sending_order() if uid in sync.wanted]
    too_early = []
    for done, uid in enumerate(order):
        task = sync.uow.tasks[uid]
        sync.ports.progress(30 + 65 * done / len(order), f"Syncing task {task.id}: {done + 1:,} of {len(order):,}")
        if sync.target and any(sync.needs_item(sync.uow.tasks[each]) for each in _needs(task)):
            too_early.append(uid)  # only in a plan that has a cycle
        await _sync_task(sync, reconciler, task)
        if done % _TASKS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    for uid in too_early:
        if (task := sync.uow.tasks[uid]).link:
            sync.report.conflicts = [it for it in sync.report.conflicts if it.uid != uid or it.field not in FIELDS]
            await _sync_task(sync, reconciler, task)
    for task in await _moved_along(sync):
        await _sync_task(sync, reconciler, task)
    await echoes.settle()
    await sync.uow.save()
    return found


async def _moved_along(sync: SyncContext) -> list[Task]:
    """Give the tasks that the plan has moved in step with a status from Plane, as an epic goes with its subtasks."""
    tasks = sync.uow.tasks
    moved = {uid for uid, task in tasks.items() if task.status != sync.uow.first_statuses[uid]}
    family = {
        it
        for task in tasks.values()
        if task.parent and {task.uid, task.parent} & moved
        for it in (task.uid, task.parent)
    }
    if (
        sync.is_preview
        or not sync.scope.sends("status")
        or not (family := family & sync.wanted & {*sync.linked.values()})
    ):
        return []
    return await sync.uow.take_new_statuses(family)


def _needs(task: Task) -> list[str]:
    return [each for each in (task.parent, *task.dependencies) if each]


async def _sync_task(sync: SyncContext, reconciler: Reconciler, task: Task) -> None:
    project_id = task.link.project_id if task.link else sync.target.id if sync.target else ""
    try:
        async with sync.ports.directory.explaining(project_id):
            if task.link and task.link.item_id in sync.linked:
                await take_facts(sync, sync.items[task.link.item_id])
                await reconciler.merge(sync.items[task.link.item_id])
            elif sync.target and sync.needs_item(task):
                await reconciler.create(task, sync.target)
    except ApmError as error:
        if error.code == PlaneCode.ISSUE_NOT_FOUND:
            await departures.settle(sync, [sync.uow.tasks[task.uid]])
        elif error.code in _ABOUT_ONE_TASK or (error.code == Code.PERMISSION_DENIED and sync.scope.is_import):
            sync.report.warn(notices.task_skipped(task, error.message))
        else:
            raise
    sync.uow.mark_fulfilled()
    await sync.uow.save_if_due()


def _with_advice(error: ApmError, warnings: Sequence[Notice]) -> ApmError:
    """The warnings are those that the next sync can't give."""
    if error.code in (PlaneCode.OUTCOME_UNKNOWN, Code.RATE_LIMITED, Code.UNAVAILABLE):
        error = error.adding("Syncing again is safe: it goes on from here, and makes nothing twice.")
    if shown := warnings[:_MAX_WARNINGS_IN_AN_ERROR]:
        error = error.with_warnings(shown)
    return error.adding(f"There were {len(warnings):,} such warnings.") if len(warnings) > len(shown) else error
