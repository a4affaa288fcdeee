"""What an open page is told as the plan changes."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from apm_contracts.task.v1.task_pb2 import Task
from apm_contracts.task.v1.task_service_pb2 import WatchPlanRequest, WatchPlanResponse
from apm_errors import ApmError, Code
from apm_gateway.board.buttons import warnings_for_page
from apm_gateway.board.plan import BoardPlan
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.landing import notice_landings
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.tools.common.fields import FIELDS, Field
from apm_gateway.tools.common.task_json import task_row
from apm_rpc.remedies import from_warnings

_WATCH_SECONDS = 6 * 3600
_RETRY_SECONDS = 0.4
_LANDING_SECONDS = 1


async def feed(plan: BoardPlan) -> AsyncGenerator[Reply, None]:
    """Give the whole plan, then its changes. After a failure, which is given too, it starts with the whole again."""
    looking = asyncio.create_task(_notice_landings(plan))
    try:
        async with aclosing(_changes(plan)) as changes:
            async for news in changes:
                yield plan.shown(news)
    finally:
        looking.cancel()


async def _notice_landings(plan: BoardPlan) -> None:
    while True:
        await notice_landings(Call(plan.gateway, "", plan.where, []))
        await asyncio.sleep(_LANDING_SECONDS)


async def _changes(plan: BoardPlan) -> AsyncGenerator[Reply, None]:
    reported = None
    watch = plan.gateway.rpc(WatchPlanResponse)
    while True:
        whole = True
        try:
            async for news in watch(WatchPlanRequest(plan=plan.ref), timeout=_WATCH_SECONDS):
                yield await asyncio.to_thread(_news_json, news, whole=whole)
                whole, reported = False, None
        except ApmError as error:
            if error.code != Code.DEADLINE_EXCEEDED and error.message != reported:
                reported = error.message
                yield failure(error)
        await asyncio.sleep(_RETRY_SECONDS)


def _news_json(news: WatchPlanResponse, *, whole: bool) -> Reply:
    return {
        "whole": whole,
        "fields": list(map(_field_json, FIELDS.values())) if whole else None,
        "tasks": list(map(_row, news.tasks)),
        "removed": list(news.removed_uids),
        "ready": list(news.ready_uids),
        "unready": list(news.unready_uids),
        "location": news.info.location,
        "warnings": warnings_for_page(from_warnings(news.info.warnings)),
    }


def _field_json(field: Field) -> Reply:
    return {
        "key": field.key,
        "label": field.label,
        "kind": field.kind,
        "hint": field.description,
        "choices": list(field.choices),
        "editable": "edit" in field.set_by,
    }


def _row(task: Task) -> Reply:
    more = {"uid": task.uid, "labels": list(task.labels), "isLinked": task.HasField("plane")}
    return task_row(task) | more | {"subtasks": list(map(_row, task.subtasks))}
