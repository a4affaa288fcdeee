"""`apm_plan` `coverage`."""

from typing import Any

from apm_contracts.task.v1.task_service_pb2 import GetCoverageResponse, RequirementCoverage
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import page_of
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import APM_PLAN, CURSOR, ID
from apm_text import counted, shorten


@APM_PLAN.action(
    "coverage",
    "progress by requirement; id may be R1",
    optional=[ID.cli(help="A requirement or a task."), CURSOR],
    verb=Verb("coverage id", Section.SEE, "tasks.show_coverage"),
)
async def coverage(call: Call) -> Reply:
    """Show progress by requirement, and what nothing serves.

    Example: agentpm coverage R3
    """
    found = await call.ask(GetCoverageResponse)
    lists: dict[str, list[Any]] = {
        "covered": [_row(each) for each in found.requirements if each.task_ids],
        "uncovered": [_row(each) for each in found.requirements if not each.task_ids],
        "tasksWithoutRequirement": list(found.untraced_task_ids),
    }
    data: Reply = {
        key: [row for row in rows if ID not in call or _concerns(row, call[ID])] for key, rows in lists.items()
    }
    if ID in call and not any(data.values()):
        call.warn("NO_MATCH", f"Nothing here is about {shorten(call[ID], 50)}. Leave the id out to see it all.")
    page = page_of(list(data.values()), call.get(CURSOR), call.room)
    data = dict(zip(data, page.lists, strict=True))
    if page.next_cursor:
        data["nextCursor"] = page.next_cursor
    covered = [each for each in found.requirements if each.task_ids]
    finished = sum(each.done_count == len(each.task_ids) for each in covered)
    message = (
        f"{counted(len(found.requirements), 'requirement')}: {len(covered):,} with tasks, {finished:,} done. "
        f"Tasks that serve none: {len(found.untraced_task_ids):,}"
    )
    return call.answer(data, message)


def _row(each: RequirementCoverage) -> Reply:
    row: Reply = {"id": each.requirement.id, "title": each.requirement.title}
    if not each.task_ids:
        return row | {"text": each.requirement.text}
    total = len(each.task_ids)
    return row | {
        "tasks": list(each.task_ids),
        "done": each.done_count,
        "total": total,
        "percentage": 100 * each.done_count // total,
    }


def _concerns(row: Reply | str, name: str) -> bool:
    """`name` is a requirement's id or a task's."""
    ids = [row] if isinstance(row, str) else [row["id"], *row.get("tasks", ())]
    return any(name in (each, each.partition(".")[0]) for each in ids)
