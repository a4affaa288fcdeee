"""The calls that carry whole plans, which are too large for a tool's reply."""

import gzip
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_errors import ApmError, Code
from apm_gateway.cli.commands.line_merge import merge_by_lines
from apm_gateway.cli.runtime.running import Reply
from apm_gateway.toolkit.call import Call
from apm_gateway.tools.common.pieces import MOST_BYTES, in_pieces
from apm_gateway.tools.plan.importing import in_words
from apm_workspace.files import write_atomically


async def exported(call: Call) -> tuple[bytes, Reply]:
    stream = call.rpc(pb.ExportPlanResponse)(pb.ExportPlanRequest(plan=call.plan), timeout=600)
    responses = [response async for response in stream]
    call.saw(responses[0].info)
    counts = responses[0].exported
    return b"".join(response.content for response in responses), {
        "success": True,
        "data": {"exported": {"tasks": counts.tasks, "subtasks": counts.subtasks}, "tasksPath": call.tasks_path},
        "message": f"Exported {in_words(counts)}",
        "warnings": [],
    }


async def merged(call: Call, base: Path, ours: Path, theirs: Path) -> Reply:
    """Merge three files, and leave the result in `ours`, as git expects."""
    for path, side in ((base, "The common ancestor"), (ours, "Our version"), (theirs, "Their version")):
        if path.is_file() and path.stat().st_size > MOST_BYTES:  # too large to merge by lines, too
            message = (
                f"{side} is over the limit of {MOST_BYTES >> 20} MB, so nothing was merged and the file is still ours. "
                "Abort the merge and split that plan, or keep one side."
            )
            raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_BYTES)
    try:
        documents = [
            Document(name=name, content=call.project.read(str(path.absolute()), most_bytes=MOST_BYTES).content)
            for name, path in (("base", base), ("ours", ours), ("theirs", theirs))
        ]
        plan = call.plan
        requests = (pb.MergePlansRequest(plan=plan, piece=piece) for piece in in_pieces(documents))
        response = await call.rpc(pb.MergePlansResponse)(requests, timeout=600)
    except ApmError as error:
        if error.code == Code.FILE_NOT_FOUND:
            raise
        merge_by_lines(base, ours, theirs)
        cause = error.message.partition(" The file was left")[0]
        raise ApmError(error.code, f"{cause} The plan was merged line by line instead; check it.") from None
    write_atomically(ours, gzip.decompress(response.gzipped_content))
    return {
        "success": not response.conflicts,
        "data": {
            "conflicts": [{"kind": each.kind, "message": each.message} for each in response.conflicts],
            "idMap": {change.old_id: change.new_id for change in response.id_changes},
        },
    }
