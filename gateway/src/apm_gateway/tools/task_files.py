"""`apm_task_generate`: a Markdown file for each task."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1.task_service_pb2 import RenderTaskFilesRequest
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.shared import IN_A_PLAN, task_service
from apm_text import counted, timestamp
from apm_workspace.files import reporting_write_failure
from apm_workspace.layout import locate
from apm_workspace.task_files import TaskFolder

APM_TASK_GENERATE = Tool("apm_task_generate", "Write a Markdown file for each task.", IN_A_PLAN)

OUTPUT = params.text("output", "Folder; by default the plan's")


@APM_TASK_GENERATE.action(optional=[OUTPUT])
async def generate(call: Call) -> Reply:
    project = call.project
    path = (
        project.output_path(call[OUTPUT]) if OUTPUT in call else locate(project.root, call.plan.plan).plan_file.parent
    )
    folder = TaskFolder(path)
    async for part in task_service(call).RenderTaskFiles(RenderTaskFilesRequest(plan=call.plan), timeout=600):
        call.saw(part.info)
        await asyncio.to_thread(_save, path, folder, part.documents)
    with reporting_write_failure(path):
        await asyncio.to_thread(folder.remove_leftovers)
    call.warnings += folder.notices()
    count = len(folder.saved)
    return {
        "success": True,
        "data": {"success": True, "taskCount": count, "artifactsDir": str(path)},
        "message": f"Generated {counted(count, 'task file')} in {path}",
        "context": {"timestamp": timestamp(), "taskCount": count},
    }


def _save(path: Path, folder: TaskFolder, documents: Iterable[Document]) -> None:
    with reporting_write_failure(path):
        folder.prepare()
        for document in documents:
            folder.save(document.name, document.content)
