"""What the page asks for besides the feed."""

import asyncio

from msgspec import Struct

from apm_contracts.dependency.v1.dependency_service_pb2 import GetScheduleRequest
from apm_contracts.dependency.v1.dependency_service_pb2_grpc import DependencyServiceStub
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import Task
from apm_gateway.board.plan import BoardPlan
from apm_gateway.board.prose import prose, web_address
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.fields import FIELDS, Kind
from apm_gateway.tools.task_json import task_json


class Nothing(Struct, forbid_unknown_fields=True):
    pass


class OneTask(Struct, forbid_unknown_fields=True):
    uid: str


class Search(Struct, forbid_unknown_fields=True):
    text: str


class HistoryPage(Struct, forbid_unknown_fields=True):
    id: str = ""
    cursor: str = ""


async def project(plan: BoardPlan, _: Nothing) -> Reply:
    found, coverage = await asyncio.gather(
        plan.tasks.GetPlan(pb.GetPlanRequest(plan=plan.ref)),
        plan.tasks.GetCoverage(pb.GetCoverageRequest(plan=plan.ref)),
    )
    requirements = [
        {
            "id": each.requirement.id,
            "title": each.requirement.title,
            "text": each.requirement.text,
            "tasks": list(each.task_ids),
            "done": each.done_count,
        }
        for each in coverage.requirements
    ]
    name = found.project_name or plan.project.root.name
    return {"name": name, "requirements": requirements, "untraced": list(coverage.untraced_task_ids)}


async def critical_path(plan: BoardPlan, _: Nothing) -> Reply:
    dependencies = plan.gateway.stub("dependency", DependencyServiceStub)
    schedule = await dependencies.GetSchedule(GetScheduleRequest(plan=plan.ref))
    return {"ids": [step.task.id for step in schedule.critical_path]}


async def task(plan: BoardPlan, wanted: OneTask) -> Reply:
    found = await plan.tasks.GetTask(pb.GetTaskRequest(plan=plan.ref, id=wanted.uid))
    return await asyncio.to_thread(_panel_json, found.task)


async def search(plan: BoardPlan, wanted: Search) -> Reply:
    """The page has every title, but only the service has the descriptions."""
    request = pb.ListTasksRequest(plan=plan.ref, contains_text=wanted.text, view=pb.TASK_VIEW_ROW)
    uids: list[str] = []
    while True:
        page = await plan.tasks.ListTasks(request)
        uids += (each.uid for each in page.tasks)
        if not page.next_page_token:
            return {"uids": uids}
        request.page_token = page.next_page_token


async def history(plan: BoardPlan, wanted: HistoryPage) -> Reply:
    return await plan.tool("apm_plan", "history", id=wanted.id, cursor=wanted.cursor)


def _panel_json(task: Task) -> Reply:
    fields = {key: field.read(task) for key, field in FIELDS.items()}
    notes = task_json(task)["notes"] if task.notes else []
    return {
        "fields": fields,
        "prose": {key: prose(text) for key, text in fields.items() if FIELDS[key].kind is Kind.TEXT},
        "notes": [note | {"text": prose(note["text"])} for note in notes],
        "plane": {"key": task.plane.key, "url": web_address(task.plane.url)} if task.plane.key else None,
    }
