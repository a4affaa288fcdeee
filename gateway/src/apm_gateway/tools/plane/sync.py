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
    "Sync the plan and Plane both ways. Deletes no item.",
    (*IN_A_PLAN, SLUG),
    destructive=True,
    open_world=True,
    is_listed=is_configured,
)


PROJECT = params.identifier("project").cli(
    "PLANE_PROJECT", "Such as ACME: where tasks that have no item go from now on, or the project to follow."
)
IDS = params.id_list("id").cli("--id", "Only these tasks and their subtasks: 4,7.")
ID = params.identifier("id")
FULL = params.flag("full").cli(help="Read every item's blockers and comments, even if it seems unchanged.")
KEEP = params.choice("keep", ("local", "plane")).cli(help="Settle the conflicts of the task --id for this side.")
FIELD = params.identifier("field").cli(help="With --keep: settle only this field.")
TERMS = (
    params.identifier("assignee").cli(help="With --follow: items assigned to this member. With no other term, to me."),
    params.identifier("label").cli(help="With --follow: items that have this label."),
    params.identifier("cycle").cli(help="With --follow: items in this cycle."),
    params.identifier("module").cli(help="With --follow: items in this module."),
)
CONFIRM = params.flag("confirm").cli("--yes -y", "With --follow: store the rule without asking.")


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


@PLANE_SYNC.action("import", required=(KEY,), known_as=["sync import"])
async def import_item(call: Call) -> Reply:
    return await finish(call, call.ask(pb.ImportItemResponse))


@PLANE_SYNC.action("resolve", required=(KEEP,), optional=(ID, KEY, FIELD), known_as=["sync resolve"])
async def resolve(call: Call) -> Reply:
    return await finish(call, call.ask(pb.ResolveConflictsResponse, field=call.get(FIELD, "").lower()))


@PLANE_SYNC.action(
    "follow", "keep importing", required=(PROJECT,), optional=(*TERMS, CONFIRM), known_as=["sync follow"]
)
async def follow(call: Call) -> Reply:
    return await finish(call, call.ask(pb.FollowItemsResponse))


@PLANE_SYNC.action("rules", known_as=["sync rules"])
async def rules(call: Call) -> Reply:
    found = (await call.ask(pb.ListFollowRulesResponse)).rules
    message = f"Each sync follows {counted(len(found), 'rule')}."
    if not found:
        message = worded("The plan follows nothing.", [remedy("sync follow", "bring in your items", project=YOURS)])
    return call.answer({"rules": [_rule_json(rule) for rule in found]}, message)


@PLANE_SYNC.action("unfollow", required=(ID,), known_as=["sync unfollow"])
async def unfollow(call: Call) -> Reply:
    rule = (await call.ask(pb.UnfollowItemsResponse)).rule
    return call.answer({"rule": _rule_json(rule)}, f"No longer following {rule.text}. Their tasks stay in the plan.")


def _rule_json(rule: pb.FollowRule) -> Reply:
    return {field.name: value for field, value in rule.ListFields()}


def scope(call: Call) -> pb.SyncScope:
    return pb.SyncScope(project=call.get(PROJECT, ""), ids=call.get(IDS), full=call.get(FULL, False))


@renders(pb.SyncResult)
def result_json(call: Call, result: pb.SyncResult) -> Reply:
    call.saw(result.info)
    data: Reply = {"task": task_json(result.task)} if result.HasField("task") else {}
    if result.HasField("rule"):
        data["rule"] = _rule_json(result.rule)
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
    shown = {"id": change.id or None, "key": change.key or None, "action": change.action}
    if change.action == "create":
        return shown | {"title": change.title}
    if change.action == "update":
        return shown | {"field": change.field, "from": change.before, "to": change.after}
    return shown | {"value": change.after or change.before}


def _about_rule(result: pb.SyncResult) -> str:
    rule, tasks = result.rule, counted(sum(each.action == "create" for each in result.from_plane), "task")
    if not result.is_preview:
        return f"Each sync now brings in the open {rule.text} ({rule.id}). This one brought {tasks}."
    message = f"Following {rule.text} would bring {tasks} now. Nothing is stored yet."
    return worded(message, [again("store the rule", confirm=True)])


def _message(result: pb.SyncResult) -> str:
    parts = [result.summary]
    if result.HasField("task"):
        task = result.task
        unlinked = "has no link. It gets a new item only from a sync that names its id"
        parts.insert(0, f"Task {task.id} {f'is linked to {task.plane.key}' if task.plane.key else unlinked}.")
        parts = parts if task.plane.key else parts[:1]
    if result.HasField("rule"):
        parts = [_about_rule(result)]
    if result.is_preview and result.totals.to_plane:
        minutes = result.estimate.wait_seconds // 60
        duration = f"about {counted(minutes, 'minute')}" if minutes else "no wait"
        parts.append(f"That takes about {counted(result.estimate.requests, 'request')}: {duration} at 60 a minute.")
    if result.conflicts:
        parts.append(worded("Both values stay.", [remedy("sync resolve", "keep one", id=YOURS, keep=YOURS)]))
    if result.totals.warnings:
        parts.append(f"See {counted(result.totals.warnings, 'warning')}.")
    return " ".join(parts)
