"""Tasks and requirements in full, their work, and searching."""

import asyncio
from functools import lru_cache

from apm_contracts.dependency.v1.dependency_service_pb2 import GetScheduleResponse
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import Task
from apm_gateway.board.prose import Element, prose, web_address
from apm_gateway.board.reads.tool import BOARD
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.common.arguments import ID
from apm_gateway.tools.common.fields import FIELDS, Kind
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.plane.bridge import is_configured
from apm_rpc.caller import current_caller
from apm_workspace.diffs import diff_of

WORDS, DOCUMENT, COMMIT, TARGET = map(params.text, ("words", "document", "commit", "target"))


@BOARD.action("project")
async def project(call: Call) -> Reply:
    found, coverage = await asyncio.gather(
        call.ask(pb.GetPlanResponse), call.ask(pb.GetCoverageResponse, with_last_revision=True)
    )
    requirements = [
        _requirement_json(each) | {"revised": coverage.last_revision.get(each.requirement.id, "")}
        for each in coverage.requirements
    ]
    grant = current_caller.get().grant
    data = {
        "name": found.project_name or (call.plan.project if call.project.is_remote else call.project.root.name),
        "requirements": requirements,
        "retired": list(map(_requirement_json, coverage.retired)),
        "untraced": list(coverage.untraced_task_ids),
        "rules": [
            {"id": each.id, "kind": each.kind, "text": each.text, "question": each.question} for each in found.guidance
        ],
        "documents": [{"key": each.origin, "path": each.text} for each in found.stated if each.kind == "source"],
        "syncs": is_configured() and (not grant or grant.may_use_plane),
    }
    return {"data": data}


@lru_cache(maxsize=5_000)  # the page asks again after every change of the plan
def _requirement_prose(text: str) -> list[Element]:
    return prose(text)


def _requirement_json(each: pb.RequirementCoverage) -> Reply:
    requirement = each.requirement
    return {
        "id": requirement.id,
        "title": requirement.title,
        "text": [] if requirement.text == requirement.title else _requirement_prose(requirement.text),
        "tasks": list(each.task_ids),
        "done": each.done_count,
        "hasOldWork": bool(each.old_work_ids),
    }


@BOARD.action("critical-path")
async def critical_path(call: Call) -> Reply:
    schedule = await call.ask(GetScheduleResponse)
    return {"data": {"ids": [step.task.id for step in schedule.critical_path]}}


@BOARD.action("task", required=[ID])
async def task(call: Call) -> Reply:
    found = await call.ask(pb.GetTaskResponse)
    return {"data": await asyncio.to_thread(_panel_json, found.task)}


@BOARD.action("diff", required=[COMMIT], optional=[TARGET])
async def diff(call: Call) -> Reply:
    checkout = call.project.work_tree()
    found = await asyncio.to_thread(diff_of, checkout, call[COMMIT], call.get(TARGET, "")) if checkout else None
    return {"data": {"files": [each._asdict() for each in found] if found is not None else None}}


@BOARD.action("search", optional=[WORDS, DOCUMENT])
async def search(call: Call) -> Reply:
    """The page has every title, but only the service has the other texts."""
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
        "notes": [
            shown | {"text": prose(note.text), "target": note.target, "awaits": list(note.awaits)}
            for shown, note in zip(notes, task.notes, strict=True)
        ],
        "plane": {"key": task.plane.key, "url": web_address(task.plane.url)} if task.plane.key else None,
    }
