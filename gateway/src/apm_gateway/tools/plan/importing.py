"""`apm_plan` `import`."""

import asyncio

from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_errors import ApmError, Code, listing
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import Attachment
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, size_of, those_that_fit
from apm_gateway.toolkit.wording import warnings_json
from apm_gateway.tools.common.arguments import APM_PLAN, DRY_RUN, INPUT
from apm_gateway.tools.common.brief_service import CONTENT
from apm_gateway.tools.common.pieces import MOST_BYTES, in_pieces
from apm_gateway.tools.plan.import_files import USUAL_PLACES, sources_at
from apm_text import counted, shorten

TAG = params.identifier("tag", "Task Master tag or spec-kit feature")
REPLACE = params.flag("replace", "Make the plan an exact copy of this export")

_TOOLS = {
    "agentpm": "AgentPM",
    "taskmaster": "Task Master",
    "beads": "Beads",
    "backlog": "Backlog.md",
    "checklist": "a task list",
}


@APM_PLAN.action(
    "import",
    "add tasks from Task Master, Beads, Backlog.md or spec-kit",
    optional=[INPUT, CONTENT, TAG, REPLACE, DRY_RUN],
)
async def import_plan(call: Call) -> Reply:
    plan, tag, dry_run = call.plan, call.get(TAG, ""), call.get(DRY_RUN, False)
    requests = (
        pb.ImportPlanRequest(
            plan=plan,
            request_id=call.request_id,
            tag=tag,
            dry_run=dry_run,
            replace=call.get(REPLACE, False),
            piece=piece,
        )
        for piece in in_pieces(await asyncio.to_thread(_documents, call))
    )
    response = await call.rpc(pb.ImportPlanResponse)(requests, timeout=600)
    call.saw(response.info)
    data: Reply = {
        "imported": _counts_json(response.imported),
        "skipped": _counts_json(response.skipped),
        "updated": len(response.updated_ids),
        "format": response.format,
        "tags": list(response.tags),
        "dryRun": dry_run,
        "tasksPath": call.tasks_path,
        "idMap": {change.old_id: change.new_id for change in response.id_changes},
        "warnings": warnings_json(call.warnings),
    }
    # Ids that changed come first, since only the others can be guessed. The envelope repeats the warnings.
    room = ROOM_FOR_DATA - size_of(data) - size_of(data["warnings"])
    kept = those_that_fit(((name, name) for name in response.kept_ids), room)
    data["idMap"] |= dict(kept)
    data["idMapTruncated"] = room < 0 or len(kept) < len(response.kept_ids)
    return call.answer(data, _summary(response, dry_run, replacing=call.get(REPLACE, False)))


def _documents(call: Call) -> list[Attachment]:
    if CONTENT in call:
        if INPUT in call:
            raise ApmError(Code.INVALID_ARGUMENT, "Give input or content, not both.")
        return [Attachment("", call[CONTENT].encode())]
    project = call.project
    path = project.input_path(call.get(INPUT, "."))
    found = sources_at(path, is_own_project=path == project.root)
    if not found:
        message = f"There is nothing to import in {path}: it has no {USUAL_PLACES}. Give the path of the file."
        raise ApmError(Code.FILE_NOT_FOUND, message)
    if others := listing(str(each.path) for each in found[1:]):
        call.warn("OTHER_SOURCES", f"Only {found[0].path} was read. To import another, give its path: {others}.")
    return [project.read_file(str(file), most_bytes=MOST_BYTES) for file in found[0].files]


def _counts_json(counts: pb.TaskCounts) -> Reply:
    return {"tasks": counts.tasks, "subtasks": counts.subtasks}


def in_words(counts: pb.TaskCounts) -> str:
    return f"{counted(counts.tasks, 'task')} and {counted(counts.subtasks, 'subtask')}"


def _summary(response: pb.ImportPlanResponse, dry_run: bool, *, replacing: bool) -> str:
    tags = f" ({shorten(listing(response.tags, 3), 200)})" if response.tags else ""
    source = _TOOLS.get(response.format, "spec-kit") + tags
    changed = len(response.updated_ids)
    which = f" ({shorten(listing(response.updated_ids), 200)})" if changed else ""
    if replacing:
        made, added, updated = ("Would make", "add", "update") if dry_run else ("Made", "added", "updated")
        counts = f"{added} {in_words(response.imported)}, {updated} {changed:,}{which}"
        return f"{made} the plan a copy of the export: {counts}"
    summary = f"{'Would import' if dry_run else 'Imported'} {in_words(response.imported)} from {source}"
    if response.skipped.tasks or response.skipped.subtasks:
        summary += f"; the plan already has {in_words(response.skipped)} of it"
    if changed:
        summary += f", and {'would update' if dry_run else 'updated'} {changed:,} of those{which}"
    return summary
