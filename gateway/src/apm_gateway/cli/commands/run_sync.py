"""The sync with Plane that goes on beside `agentpm run --watch`."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from apm_contracts.plane.v1 import sync_service_pb2 as pb
from apm_contracts.runner.v1.runner_pb2 import Event
from apm_contracts.task.v1.task_service_pb2 import (
    TASK_VIEW_ROW,
    GetPlanRequest,
    GetPlanResponse,
    ListTasksRequest,
    ListTasksResponse,
)
from apm_errors import YOURS, ApmError, Code, remedy
from apm_gateway.cli.commands.sync_watch import rounds
from apm_gateway.cli.views.sync import described
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.wording import error_text, worded

_RETRY_SECONDS = 300


async def sync_beside(call: Call, pause: int, show: Callable[[Event], None]) -> NoReturn:
    """No failure of Plane's stops the agents. A warning that stands from round to round is shown once."""
    request = pb.WatchSyncRequest(plan=call.plan, pause_seconds=pause, only_if_used=True)
    standing = set[str]()

    def report(outcome: Reply | ApmError) -> None:
        events = list(_events(outcome))
        for event in events:
            if event.text not in standing:
                event.time.GetCurrentTime()
                show(event)
        standing.clear()
        standing.update(event.text for event in events if event.kind == "warning")

    while True:
        try:
            async for outcome in rounds(replace(call, warnings=[]), request):
                report(outcome)
        except ApmError as error:
            if error.code != Code.PERMISSION_DENIED or await _uses_plane(call):
                report(error)
        await asyncio.sleep(_RETRY_SECONDS)


async def _uses_plane(call: Call) -> bool:
    """Most tokens may not use Plane, which is news only for a plan that does."""
    token = ""
    with suppress(ApmError):
        while True:
            request = ListTasksRequest(plan=call.plan, view=TASK_VIEW_ROW, page_token=token)
            page = await call.rpc(ListTasksResponse)(request)
            if any(each.HasField("plane") for top in page.tasks for each in (top, *top.subtasks)):
                return True
            if not (token := page.next_page_token):
                return bool((await call.rpc(GetPlanResponse)(GetPlanRequest(plan=call.plan))).sync_rules)
    return False


def _events(outcome: Reply | ApmError) -> Iterator[Event]:
    if isinstance(outcome, ApmError):
        yield Event(kind="warning", text=f"The sync with Plane failed, and will be tried again. {error_text(outcome)}")
        return
    data = outcome["data"]
    for way, changes in (("from", data["fromPlane"]), ("to", data["toPlane"])):
        for change in changes:
            yield Event(
                kind="synced", task_id=change["id"], title=change["key"], text=f"{way} Plane, {described(change)}"
            )
    for each in data["conflicts"]:
        keep = remedy("sync resolve", "keep one", id=each["id"], keep=YOURS)
        text = worded(f"The {each['field']} of {each['key']} was changed both here and in Plane.", [keep])
        yield Event(kind="warning", task_id=each["id"], title=each["key"], text=text)
    for warning in data["warnings"]:
        yield Event(kind="warning", text=warning["message"])
