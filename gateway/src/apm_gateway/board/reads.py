"""What the page asks for besides the feed."""

import asyncio

from apm_contracts.dependency.v1.dependency_service_pb2 import GetScheduleResponse
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import Task
from apm_gateway.board.prose import prose, web_address
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common.arguments import CONTAINS_TEXT, ID, IN_A_PLAN
from apm_gateway.tools.common.fields import FIELDS, Kind
from apm_gateway.tools.common.task_json import task_json

BOARD = Tool("", "", IN_A_PLAN)


@BOARD.action("project")
async def project(call: Call) -> Reply:
    found, coverage = await asyncio.gather(call.ask(pb.GetPlanResponse), call.ask(pb.GetCoverageResponse))
    requirements = [
        {
            "id": each.requirement.id,
            "title": each.requirement.title,
            "text": each.requirement.text,
            "tasks": list(each.task_ids),
            "done": each.done_count,
            "changed": bool(each.old_work_ids),
        }
        for each in coverage.requirements
    ]
    name = found.project_name or call.project.root.name
    return {"data": {"name": name, "requirements": requirements, "untraced": list(coverage.untraced_task_ids)}}


@BOARD.action("critical-path")
async def critical_path(call: Call) -> Reply:
    schedule = await call.ask(GetScheduleResponse)
    return {"data": {"ids": [step.task.id for step in schedule.critical_path]}}


@BOARD.action("task", required=[ID])
async def task(call: Call) -> Reply:
    found = await call.ask(pb.GetTaskResponse)
    return {"data": await asyncio.to_thread(_panel_json, found.task)}


@BOARD.action("search", optional=[CONTAINS_TEXT])
async def search(call: Call) -> Reply:
    """The page has every title, but only the service has the descriptions."""
    uids, token = list[str](), ""
    while True:
        page = await call.ask(pb.ListTasksResponse, view=pb.TASK_VIEW_ROW, page_token=token)
        uids += (each.uid for each in page.tasks)
        if not (token := page.next_page_token):
            return {"data": {"uids": uids}}


def _panel_json(task: Task) -> Reply:
    fields = {key: field.read(task) for key, field in FIELDS.items()}
    notes = task_json(task)["notes"] if task.notes else []
    return {
        "fields": fields,
        "prose": {key: prose(text) for key, text in fields.items() if FIELDS[key].kind is Kind.TEXT},
        "notes": [note | {"text": prose(note["text"])} for note in notes],
        "plane": {"key": task.plane.key, "url": web_address(task.plane.url)} if task.plane.key else None,
    }
