"""What the planning tools share: the brief service, and the arguments that they pass on to it."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from google.protobuf.message import Message

from apm_contracts.brief.v1 import brief_service_pb2 as rpc
from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.operations.v1.operation_pb2 import Operation, OperationQuery
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.conversion import MOST_FILE_BYTES, as_text, file_digest, is_word_or_pdf
from apm_gateway.toolkit.project import Project
from apm_gateway.tools.common.arguments import INPUT
from apm_gateway.tools.common.operations import source, wait_limit
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_text import decode_text, shorten, storable

MOST_DOCUMENT_BYTES = 2 << 20
_BRIEF_CHARACTERS_SENT = 12_000
_LEAST_SKETCH_SECONDS, _MOST_SKETCH_SECONDS = 1, 6
_LONGEST_CHECK_SECONDS = 60

M = TypeVar("M", bound=Message)

CONTENT = params.text("content", "The text, in place of input").not_in_cli()
PROMPT = params.text("prompt", "What is wanted, in words")
RESEARCH = params.flag("research", "Search the web first").cli(help="Search the web first. Needs a key for research.")


@source("project-brief-")
async def _get_operation(call: Call, query: OperationQuery) -> Operation:
    return (await call.ask(rpc.GetOperationResponse, query=query)).operation


async def given_document(call: Call) -> Document | None:
    if INPUT in call and CONTENT in call:
        raise ApmError(Code.INVALID_ARGUMENT, "Give input or content, not both.")
    if CONTENT not in call:
        return await asyncio.to_thread(_read, call) if INPUT in call else None
    if len(content := call[CONTENT].encode()) > MOST_DOCUMENT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "content is over the limit of 2 MB. Split it.")
    return Document(content=content)


def _read(call: Call) -> Document:
    file = call.project.read_file(call[INPUT], most_bytes=MOST_FILE_BYTES)
    name, content, digest = file.name, file.content, ""
    if is_word_or_pdf(content):
        digest = file_digest(content)
        text, notices = as_text(content, name)
        content = storable(text).encode()
        for notice in notices:
            call.warn(notice.code, notice.message)
    if len(content) > MOST_DOCUMENT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, f"The text of {name} is over the limit of 2 MB. Split it.")
    return Document(name=name, content=content, file_digest=digest)


async def start(call: Call, response: type[M], /, **fields: Any) -> M:
    """Ask with what a model may know of the project, and with how much of the wait limit is then left for checks."""
    limit = wait_limit(call)
    if response is not rpc.SubmitTasksResponse:
        await adopt_saved_brief(call)
        fields["surroundings"] = await surroundings(call)
    left = min(max(call.began + limit - time.monotonic(), 0), _LONGEST_CHECK_SECONDS)
    return await call.ask(response, check_time=timedelta(seconds=left), **fields)


async def surroundings(call: Call) -> dict[str, str]:
    brief = await asyncio.to_thread(_saved_brief, call.project, call.plan.plan)
    sketch = await _sketch(call, min(max(wait_limit(call) / 2, _LEAST_SKETCH_SECONDS), _MOST_SKETCH_SECONDS))
    return {"brief": brief, "repository": sketch}


def _saved_brief(project: Project, plan: str) -> str:
    with suppress(ApmError):
        saved = project.read(str(project.brief_path(plan)), most_bytes=2 * MOST_DOCUMENT_BYTES)
        return shorten(decode_text(saved.content), _BRIEF_CHARACTERS_SENT)
    return ""


async def _sketch(call: Call, seconds: float) -> str:
    with suppress(TimeoutError):
        return await call.project.sketch(seconds)
    message = f"Listing the repository's files took over {seconds:g} s, so no model is told of them in this call."
    call.warn("REPOSITORY_NOT_SKETCHED", message)
    return "It has too many files to list."  # with no sketch at all, a project would be set up anew
