"""`apm_plan` `coverage`."""

from typing import Any

from apm_contracts.task.v1.task_service_pb2 import GetCoverageResponse, RequirementCoverage
from apm_errors import YOURS, listing, remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import page_of
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import APM_PLAN, CURSOR, ID
from apm_gateway.tools.common.edited_documents import warn_of_edited_documents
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
    await warn_of_edited_documents(call)
    lists: dict[str, list[Any]] = {
        "covered": [_row(each) for each in found.requirements if each.task_ids],
        "uncovered": [_row(each) for each in found.requirements if not each.task_ids],
        "changed": [_changed_row(each) for each in found.requirements if each.old_work_ids],
        "retired": [_named(each) | {"tasks": list(each.task_ids)} for each in found.retired],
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
    changed = [each for each in found.requirements if each.old_work_ids]
    if stranded := [each.requirement.id for each in changed if not each.follow_up_ids]:
        text = f"No task brings the work on {listing(stranded)} up to date."
        call.warn("NO_FOLLOW_UP", text, remedy("revise", "add one from the document as it is now", input=YOURS))
    counts = {"changed since the work was done": len(changed), "retired": len(found.retired)}
    more = "".join(f", {count:,} {state}" for state, count in counts.items() if count)
    message = (
        f"{counted(len(found.requirements), 'requirement')}: {len(covered):,} with tasks, {finished:,} done{more}. "
        f"Tasks that serve none: {len(found.untraced_task_ids):,}"
    )
    return call.answer(data, message)


def _named(each: RequirementCoverage) -> Reply:
    return {"id": each.requirement.id, "title": each.requirement.title}


def _changed_row(each: RequirementCoverage) -> Reply:
    return _named(each) | {"tasks": list(each.old_work_ids), "followUps": list(each.follow_up_ids)}


def _row(each: RequirementCoverage) -> Reply:
    row = _named(each)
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
    ids = [row] if isinstance(row, str) else [row["id"], *row.get("tasks", ()), *row.get("followUps", ())]
    return any(name in (each, each.partition(".")[0]) for each in ids)
