"""`plane_sync`."""

from apm_contracts.operations.v1.operation_pb2 import Operation, OperationQuery
from apm_contracts.plane.v1 import sync_service_pb2 as pb
from apm_errors import YOURS, again, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import sharing
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, size_of
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.wording import warnings_json, worded
from apm_gateway.tools.common.arguments import IN_A_PLAN
from apm_gateway.tools.common.operations import finish, renders, source
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.plane.bridge import KEY, SLUG, is_configured
from apm_rpc.remedies import from_warnings
from apm_text import counted

PLANE_SYNC = Tool(
    "plane_sync",
    "Sync the plan and Plane both ways. Deletes nothing.",
    (*IN_A_PLAN, SLUG),
    destructive=True,
    open_world=True,
    is_listed=is_configured,
)


PROJECT = params.identifier("project", "For new items; needed the first time").cli(
    "PLANE_PROJECT", "Where new items go, such as ACME. Needed the first time."
)
IDS = params.id_list("id", "Task id; preview and apply take several").cli(
    "--id", "Only these tasks and their subtasks: 4,7."
)
ID = params.identifier("id")
FULL = params.flag("full", "Re-read all blockers").cli(help="Read every item's blockers, at a request each.")
KEEP = params.choice("keep", ("local", "plane")).cli(help="Settle the conflicts of the task --id for this side.")
FIELD = params.identifier("field").cli(help="With --keep: settle only this field.")


@source("plane-sync-")
async def _get_operation(call: Call, query: OperationQuery) -> Operation:
    return (await call.ask(pb.GetOperationResponse, query=query)).operation


@PLANE_SYNC.action("preview", optional=(PROJECT, IDS, FULL), known_as=["sync preview"])
async def preview(call: Call) -> Reply:
    return await finish(call, call.ask(pb.PreviewSyncResponse, scope=scope(call)))


@PLANE_SYNC.action("apply", optional=(PROJECT, IDS, FULL), known_as=["sync apply"])
async def apply(call: Call) -> Reply:
    return await finish(call, call.ask(pb.ApplySyncResponse, scope=scope(call)))


@PLANE_SYNC.action("link", required=(ID, KEY), optional=(KEEP,), known_as=["sync link"])
async def link(call: Call) -> Reply:
    return await finish(call, call.ask(pb.LinkTaskResponse))


@PLANE_SYNC.action("unlink", optional=(ID, KEY), known_as=["sync unlink"])
async def unlink(call: Call) -> Reply:
    return await finish(call, call.ask(pb.UnlinkTaskResponse))


@PLANE_SYNC.action("import", "with children and blockers", required=(KEY,), known_as=["sync import"])
async def import_item(call: Call) -> Reply:
    return await finish(call, call.ask(pb.ImportItemResponse))


@PLANE_SYNC.action(
    "resolve", "settle conflicts", required=(KEEP,), optional=(ID, KEY, FIELD), known_as=["sync resolve"]
)
async def resolve(call: Call) -> Reply:
    return await finish(call, call.ask(pb.ResolveConflictsResponse, field=call.get(FIELD, "").lower()))


def scope(call: Call) -> pb.SyncScope:
    return pb.SyncScope(project=call.get(PROJECT, ""), ids=call.get(IDS), full=call.get(FULL, False))


@renders(pb.SyncResult)
def result_json(call: Call, result: pb.SyncResult) -> Reply:
    call.saw(result.info)
    data: Reply = {"task": task_json(result.task)} if result.HasField("task") else {}
    lists = {
        "toPlane": [_change_json(change) for change in result.to_plane],
        "fromPlane": [_change_json(change) for change in result.from_plane],
        "conflicts": [
            {"id": it.id, "key": it.key, "field": it.field, "local": it.local, "plane": it.plane}
            for it in result.conflicts
        ],
        "warnings": warnings_json(from_warnings(result.warnings)),
    }
    counts = (result.totals.to_plane, result.totals.from_plane, result.totals.conflicts, result.totals.warnings)
    totals = dict(zip(lists, counts, strict=True))
    data |= zip(
        lists, sharing(list(lists.values()), max(ROOM_FOR_DATA - size_of(data), ROOM_FOR_DATA // 4)), strict=True
    )
    data |= {"totals": totals, "applied": not result.is_preview}
    if result.is_preview:
        data["estimate"] = {"requests": result.estimate.requests, "waitSeconds": result.estimate.wait_seconds}
    if cut := [
        f"{name} ({len(data[name]):,} of {total:,})" for name, total in totals.items() if len(data[name]) < total
    ]:
        narrower = again("see some tasks alone", id=YOURS)
        call.warn("REPLY_TRUNCATED", f"Only the start is shown of {', '.join(cut)}.", narrower)
    return call.answer(data, _message(result))


def _change_json(change: pb.SyncChange) -> Reply:
    shown = {"id": change.id, "key": change.key or None, "action": change.action}
    if change.action == "create":
        return shown | {"title": change.title}
    if change.action == "update":
        return shown | {"field": change.field, "from": change.before, "to": change.after}
    return shown | {"value": change.after or change.before}


def _message(result: pb.SyncResult) -> str:
    parts = [result.summary]
    if result.HasField("task"):
        task = result.task
        unlinked = "has no link. The next sync makes it a new item"
        parts.insert(0, f"Task {task.id} {f'is linked to {task.plane.key}' if task.plane.key else unlinked}.")
        parts = parts if task.plane.key else parts[:1]
    if result.is_preview and result.totals.to_plane:
        minutes = result.estimate.wait_seconds // 60
        duration = f"about {counted(minutes, 'minute')}" if minutes else "no wait"
        parts.append(f"That takes about {counted(result.estimate.requests, 'request')}: {duration} at 60 a minute.")
    if result.conflicts:
        parts.append(worded("Both values stay.", [remedy("sync resolve", "keep one", id=YOURS, keep=YOURS)]))
    if result.totals.warnings:
        parts.append(f"See {counted(result.totals.warnings, 'warning')}.")
    return " ".join(parts)
