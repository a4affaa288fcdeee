"""`apm_task_generate`: a Markdown file for each task."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1.task_service_pb2 import RenderTaskFilesResponse
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import Attachment
from apm_gateway.toolkit.remote import remote_project
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CURSOR, IN_A_PLAN
from apm_text import counted, timestamp
from apm_workspace.files import reporting_write_failure
from apm_workspace.layout import ARTIFACTS, locate
from apm_workspace.task_files import TaskFolder

APM_TASK_GENERATE = Tool("apm_task_generate", "Write a Markdown file for each task.", IN_A_PLAN)

OUTPUT = (
    params.text("output", "Folder; by default the plan's")
    .on_disk()
    .cli(help="A folder of the project. By default, the plan's.")
)


@APM_TASK_GENERATE.action(optional=[OUTPUT], verb=Verb("generate", Section.MEND))
async def generate(call: Call) -> Reply:
    """Write a Markdown file for each task.

    Example: agentpm generate --output docs/tasks
    """
    project = call.project
    path = (
        project.output_path(call[OUTPUT]) if OUTPUT in call else locate(project.root, call.plan.plan).plan_file.parent
    )
    folder = TaskFolder(path)
    async for part in _parts(call):
        await asyncio.to_thread(_save, path, folder, part.documents)
    with reporting_write_failure(path):
        await asyncio.to_thread(folder.remove_leftovers)
    call.warnings += folder.notices()
    count = len(folder.saved)
    return _reply(count, f"Generated {counted(count, 'task file')} in {path}", artifactsDir=str(path))


@APM_TASK_GENERATE.over_http("Get a Markdown file for each task, as resources.", optional=[CURSOR])
async def attach(call: Call) -> Reply:
    """Give a page of the files with the reply, from the one that the cursor names."""
    project, cursor, room = remote_project.get(), call.get(CURSOR, ""), ROOM_FOR_DATA
    following: Reply = {}
    async for document in (document async for part in _parts(call) for document in part.documents):
        if cursor and not project.attachments and document.name != cursor:
            continue
        room -= len(document.content)
        if room < 0 and project.attachments:
            following = {"nextCursor": document.name}
            break
        project.attachments.append(Attachment(f"{ARTIFACTS}/{document.name}", document.content))
    count = len(project.attachments)
    if cursor and not count:
        raise ApmError(Code.INVALID_ARGUMENT, "The cursor names no task file of this plan. Start again without it.")
    more = ". Pass nextCursor as cursor for the next" if following else ""
    return _reply(count, f"Attached {counted(count, 'task file')}{more}", artifactsDir=ARTIFACTS, **following)


async def _parts(call: Call) -> AsyncIterator[RenderTaskFilesResponse]:
    async for part in call.rpc(RenderTaskFilesResponse)(call.request(RenderTaskFilesResponse), timeout=600):
        call.saw(part.info)
        yield part


def _reply(count: int, message: str, **data: object) -> Reply:
    return {
        "success": True,
        "data": {"success": True, "taskCount": count, **data},
        "message": message,
        "context": {"timestamp": timestamp(), "taskCount": count},
    }


def _save(path: Path, folder: TaskFolder, documents: Iterable[Document]) -> None:
    with reporting_write_failure(path):
        folder.prepare()
        for document in documents:
            folder.save(document.name, document.content)
