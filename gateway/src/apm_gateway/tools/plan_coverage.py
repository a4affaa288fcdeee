"""`apm_plan` `coverage`."""

from apm_contracts.task.v1.task_service_pb2 import GetCoverageRequest, RequirementCoverage
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, answer, those_that_fit
from apm_gateway.tools.shared import APM_PLAN, CURSOR, ID, task_service
from apm_text import counted


@APM_PLAN.action("coverage", "progress by requirement, and what nothing serves", optional=[ID, CURSOR])
async def coverage(call: Call) -> Reply:
    found = await task_service(call).GetCoverage(GetCoverageRequest(plan=call.plan))
    call.saw(found.info)
    cursor = call.get(CURSOR, "0")
    if not cursor.isdecimal() or len(cursor) > 9:
        raise ApmError(Code.INVALID_ARGUMENT, "That cursor is not one of coverage's. Start again without it.")
    entries = [("covered" if each.task_ids else "uncovered", _row(each)) for each in found.requirements]
    entries += [("tasksWithoutRequirement", task_id) for task_id in found.untraced_task_ids]
    if ID in call:
        entries = [(kind, row) for kind, row in entries if _concerns(row, call[ID])]
    remaining = entries[int(cursor) :]
    page = remaining if call.gateway.waits_to_the_end else those_that_fit(remaining, ROOM_FOR_DATA) or remaining[:1]
    data: Reply = {
        key: [row for kind, row in page if kind == key] for key in ("covered", "uncovered", "tasksWithoutRequirement")
    }
    if len(page) < len(remaining):
        data["nextCursor"] = str(int(cursor) + len(page))
    covered = [each for each in found.requirements if each.task_ids]
    finished = sum(each.done_count == len(each.task_ids) for each in covered)
    message = (
        f"Of {counted(len(found.requirements), 'requirement')}, {len(covered):,} have tasks and {finished:,} are done. "
        f"Tasks that serve none: {len(found.untraced_task_ids):,}"
    )
    return answer(call.gateway.session_id, data, message)


def _row(each: RequirementCoverage) -> Reply | str:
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
