"""`apm_task`: reading tasks."""

import hashlib

from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import Task
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, size_of, those_that_fit, to_json
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import (
    CONTAINS_TEXT,
    CURSOR,
    DOCUMENT,
    ID,
    IN_A_PLAN,
    PRIORITY,
    STATUS,
    WITH_LABELS,
)
from apm_gateway.tools.common.fields import FIELDS, Kind
from apm_gateway.tools.common.task_json import (
    claim_would_take,
    stats_json,
    task_json,
    task_row,
    task_summary,
    waiting_json,
)
from apm_text import counted, shorten

APM_TASK = Tool("apm_task", "Read the project's tasks.", IN_A_PLAN, read_only=True)

WITH_SUBTASKS = params.flag("withSubtasks").cli("--subtasks", "Show subtasks too.")
LIMIT = params.integer("limit", "Most tasks in a page").cli(help="Show at most this many.")
STATUSES = params.several(STATUS, f"One or several of {','.join(STATUS.schema['enum'])}")
READY = params.flag("ready").cli(help="Only what is ready, and that nobody holds.")
HELD_BY = params.text("agent", "Who holds or finished it").cli("--agent NAME", "Only what it holds or finished.")
_FILTERS = (PRIORITY, CONTAINS_TEXT, WITH_LABELS, DOCUMENT)
_LISTING = (WITH_SUBTASKS, LIMIT, CURSOR)

_ROOM_FOR_ALL_TASKS = 8_000
_SHORTEST_ROW = 70


@APM_TASK.action("filter_by_priority", required=[PRIORITY], optional=_LISTING)
@APM_TASK.action("filter_by_status", required=[STATUSES], optional=_LISTING)
@APM_TASK.action(
    "get_all",
    optional=[STATUSES, *_FILTERS, READY, HELD_BY, *_LISTING],
    verb=Verb("list", Section.SEE, "tasks.show_list"),
    asks_first=True,
)
async def list_tasks(call: Call) -> Reply:
    """List the tasks.

    Example: agentpm list --status pending --subtasks
    """
    statuses, priority, with_subtasks = call.get(STATUSES, []), call.get(PRIORITY), call.get(WITH_SUBTASKS, False)
    status = ",".join(statuses) or None
    call.values = {name: value for name, value in call.values.items() if name != STATUSES.name}
    most = 0 if call.gateway.waits_to_the_end else ROOM_FOR_DATA  # the CLI has no limit on its replies
    wanted: Reply = {"view": pb.TASK_VIEW_SUMMARY, "page_size": call.get(LIMIT), "max_characters": most}
    wanted["statuses"] = [FIELDS["status"].choices[name] for name in statuses]
    page = await call.ask(pb.ListTasksResponse, **wanted, page_token=call.get(CURSOR))
    rows = [_listed(task, with_subtasks) for task in page.tasks]
    while not most and page.next_page_token and LIMIT not in call:
        page = await call.ask(pb.ListTasksResponse, **wanted, page_token=page.next_page_token)
        rows += (_listed(task, with_subtasks) for task in page.tasks)
    if not call.gateway.waits_to_the_end:
        rows = those_that_fit(rows, ROOM_FOR_DATA) or rows[:1]
    data: Reply = {"tasks": rows, "stats": stats_json(page.stats), "filter": status or priority or "all"}
    filters = [f"{name} '{value}'" for name, value in (("status", status), ("priority", priority)) if value]
    which = f" with {' and '.join(filters)}" if filters else ""
    message = f"Found {counted(page.total_size, 'task')}{which}"
    if cursor := page.tasks[len(rows)].uid if len(rows) < len(page.tasks) else page.next_page_token:
        data["nextCursor"] = cursor
        more = f"this page has {len(rows):,}. Pass nextCursor as cursor for the next"
        message += f"; these are the first {len(rows):,}" if call.gateway.waits_to_the_end else f"; {more}"
    query = {"action": call.action, "status": status, "priority": priority, "withSubtasks": with_subtasks}
    return call.answer(data, message, lastQuery=query, projectRoot=call.project.label)


def _listed(task: Task, with_subtasks: bool) -> Reply:
    row = task_summary(task)
    return row | {"subtasks": list(map(task_summary, task.subtasks))} if with_subtasks else row


@APM_TASK.action(
    "get_single",
    "in full",
    required=[ID],
    optional=[CURSOR],
    verb=Verb("show id", Section.SEE, "tasks.show_single"),
    asks_first=True,
)
async def get_single(call: Call) -> Reply:
    """Show one task in full.

    Example: agentpm show 4.2
    """
    found = await call.ask(pb.GetTaskResponse)
    data: Reply = {"task": task_json(found.task)}
    if found.HasField("parent"):
        data["parent"] = {
            "id": found.parent.id,
            "title": shorten(found.parent.title, 200),
            "labels": found.parent.labels[:50],
        }
    message = f"Found task: {shorten(found.task.title, 200)}"
    if CURSOR in call or (size_of(data) > ROOM_FOR_DATA and not call.gateway.waits_to_the_end):
        data = _part_of(found.task, call.get(CURSOR))
        message += ". It is too long for one reply: join each data.part, following nextCursor, to get its JSON"
    query = {"action": call.action, "id": call[ID]}
    return call.answer(data, message, lastQuery=query, projectRoot=call.project.label)


def _part_of(task: Task, cursor: str | None) -> Reply:
    shown = task_json(task)
    shown.pop("claim", None)  # a renewed lease must not make the parts start again
    whole = to_json(shown)
    version = hashlib.sha256(whole.encode()).hexdigest()[:12]
    offset, _, wanted_version = (cursor or f"0-{version}").partition("-")
    if wanted_version != version or not offset.isdecimal() or len(offset) > 12:
        raise ApmError(Code.INVALID_ARGUMENT, "That cursor is not for this task as it now is. Start again without it.")
    texts = {
        key: shorten(field.read(task), 300) for key, field in FIELDS.items() if field.kind in (Kind.LINE, Kind.TEXT)
    }
    row = {key: value[:100] if isinstance(value, list) else value for key, value in task_row(task).items()}
    outline = row | texts | {"truncated": True}
    start, length = int(offset), ROOM_FOR_DATA
    while (excess := size_of(whole[start : start + length]) + size_of(outline) - ROOM_FOR_DATA) > 0 and length > 1000:
        length -= (excess + 1) // 2  # escaping at most doubles a character of JSON text
    data = {"task": outline, "part": whole[start : start + length]}
    return data | {"nextCursor": f"{start + length}-{version}"} if start + length < len(whole) else data


@APM_TASK.action(
    "get_next",
    "the best ready task; apm_work claim reserves it",
    optional=_FILTERS,
    verb=Verb("next", Section.SEE, "tasks.show_next"),
    asks_first=True,
)
async def get_next(call: Call) -> Reply:
    """Show the task to work on next, or why there is none.

    Example: agentpm next --priority high
    """
    found = await call.ask(pb.GetNextTaskResponse, overview_size=_ROOM_FOR_ALL_TASKS // _SHORTEST_ROW)
    data: Reply
    if found.HasField("task"):
        subtask = task_json(found.subtask) if found.HasField("subtask") else None
        data = {"nextTask": task_json(found.task), "nextSubtask": subtask}
        message = f"Found next task: {shorten(found.task.title, 200)}"
        if found.to_claim.uid != found.task.uid:
            data["claimWouldTake"] = task_row(found.to_claim) if found.HasField("to_claim") else None
            message += f". {claim_would_take(data['claimWouldTake'])}"
    else:
        from apm_gateway.tools.common.inbox import drop_what_runs_land

        await drop_what_runs_land(call, found.waiting_on)
        data = {"nextTask": None, "nextSubtask": None, "waitingOn": waiting_json(found.waiting_on)}
        message = f"No task is ready. {found.waiting_on.cause} {data['waitingOn']['remedy']}"
    data["allTasks"] = those_that_fit(map(task_row, found.overview), _ROOM_FOR_ALL_TASKS)
    data["allTasksTruncated"] = len(data["allTasks"]) < found.stats.total
    query = {"action": call.action, "priority": call.get(PRIORITY), "containsText": call.get(CONTAINS_TEXT)}
    counts = {"taskCount": found.stats.total, "readyTaskCount": found.ready_count}
    return call.answer(data, message, lastQuery=query, **counts)
