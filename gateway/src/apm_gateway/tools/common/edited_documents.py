"""Noticing that a requirements document on disk is no longer what the plan last read."""

import asyncio
from contextlib import suppress

from apm_contracts.task.v1.task_service_pb2 import GetPlanResponse
from apm_errors import ApmError, remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.conversion import MOST_FILE_BYTES, file_digest, is_word_or_pdf
from apm_gateway.toolkit.project import Project
from apm_text import decode_text, shorten, text_digest


async def warn_of_edited_documents(call: Call) -> None:
    if not call.plan.root:  # over HTTP there is no disk to look at
        return
    stated = (await call.ask(GetPlanResponse)).stated
    digests = {each.origin: each.text for each in stated if each.kind == "digest"}
    for path, read in ((each.text, digests.get(each.origin)) for each in stated if each.kind == "source"):
        if read and await asyncio.to_thread(_digest, call.project, path) not in ("", read):
            message = (
                f"{shorten(path, 200)} has changed since the plan read it, so its requirements may be out of date."
            )
            call.warn("DOCUMENT_CHANGED", message, remedy("revise", "follow it", input=path))


def _digest(project: Project, path: str) -> str:
    """The path comes from the plan, which may be a stranger's, so nothing outside the project is read."""
    with suppress(ApmError):
        if project.input_path(path).is_relative_to(project.root):
            content = project.read_file(path, most_bytes=MOST_FILE_BYTES).content
            return file_digest(content) if is_word_or_pdf(content) else text_digest(decode_text(content))
    return ""
