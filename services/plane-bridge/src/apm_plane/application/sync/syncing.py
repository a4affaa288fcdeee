"""A whole sync: list the items, read the blockers that may have changed, then merge task by task."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from apm_errors import ApmError, Code, Notice
from apm_plane.application.sync.blockers import take_blockers
from apm_plane.application.sync.context import Ports, Scope, SyncContext
from apm_plane.application.sync.echoes import Echoes
from apm_plane.application.sync.matching import match_items
from apm_plane.application.sync.reconciling import Reconciler
from apm_plane.application.sync.unit_of_work import UnitOfWork
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.sync import report
from apm_plane.domain.sync.fields import FIELDS
from apm_plane.domain.sync.graph import Graph
from apm_plane.domain.sync.report import Report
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


async def synchronise(ports: Ports, scope: Scope) -> Outcome:
    """If an agent changes a field that is being taken from Plane, nothing is overwritten, and the sync starts again."""
    result = Report()
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        uow = UnitOfWork(ports.plan, await ports.plan.read(), ports.journal, result)
        sync = SyncContext(ports, scope, uow, result, scope.uids(uow.tasks))
        try:
            await _run(sync)
            break
        except ApmError as error:
            if error.code not in _PLAN_MOVED_ON or not rounds_left:
                with suppress(ApmError):  # the journal has whatever can't be saved
                    await uow.save()
                raise _with_advice(error, result.completed_part().warnings) from None
        result = result.completed_part()
    return Outcome(result, uow.tasks, sync.is_preview)


async def _run(sync: SyncContext) -> None:
    await match_items(sync)
    await take_blockers(sync)
    echoes = Echoes(sync)
    reconciler = Reconciler(sync, echoes)
    order = [uid for uid in Graph(sync.uow.tasks).in_sending_order() if uid in sync.wanted]
    too_early = []
    for done, uid in enumerate(order):
        task = sync.uow.tasks[uid]
        sync.ports.progress(30 + 65 * done / len(order), f"Syncing task {task.id}: {done + 1:,} of {len(order):,}")
        if any(each in sync.wanted and not sync.uow.tasks[each].link for each in _needs(task)):
            too_early.append(uid)  # only in a plan that has a cycle
        await _sync_task(sync, reconciler, task)
        if done % _TASKS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    for uid in too_early:
        if (task := sync.uow.tasks[uid]).link:
            sync.report.conflicts = [it for it in sync.report.conflicts if it.uid != uid or it.field not in FIELDS]
            await _sync_task(sync, reconciler, task)
    await echoes.settle()
    await sync.uow.save()


def _needs(task: Task) -> list[str]:
    return [each for each in (task.parent, *task.dependencies) if each]


async def _sync_task(sync: SyncContext, reconciler: Reconciler, task: Task) -> None:
    project_id = task.link.project_id if task.link else sync.target.id if sync.target else ""
    try:
        async with sync.ports.directory.explaining(project_id):
            if task.link and task.link.item_id in sync.linked:
                await reconciler.merge(sync.items[task.link.item_id])
            elif not task.link and sync.target:
                await reconciler.create(task, sync.target)
    except ApmError as error:
        if error.code == PlaneCode.ISSUE_NOT_FOUND:
            sync.report.warn(report.items_gone([task]))
        elif error.code in _ABOUT_ONE_TASK or (error.code == Code.PERMISSION_DENIED and sync.scope.is_import):
            sync.report.warn(report.task_skipped(task, error.message))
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
