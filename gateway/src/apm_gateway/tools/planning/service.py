"""What the planning tools share: the brief service, and the arguments that they pass on to it."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from apm_contracts.brief.v1.brief_service_pb2 import GetOperationRequest
from apm_contracts.brief.v1.brief_service_pb2_grpc import BriefServiceStub
from apm_contracts.brief.v1.planning_pb2 import Surroundings
from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.operations.v1.operation_pb2 import Operation, OperationQuery
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import Project
from apm_gateway.tools.operations import source
from apm_gateway.tools.shared import INPUT
from apm_text import decode_text, shorten

if TYPE_CHECKING:
    from apm_contracts.brief.v1.brief_service_pb2_grpc import BriefServiceAsyncStub

MOST_DOCUMENT_BYTES = 2 << 20
_SAVED_BRIEF = "apm-artifacts/project-brief.md"
_BRIEF_CHARACTERS_SENT = 12_000

CONTENT = params.text("content", "The document's text, in place of input")
PROMPT = params.text("prompt", "What is wanted, in words")
RESEARCH = params.flag("research", "Search the web first (Perplexity)")


def brief_service(call: Call) -> "BriefServiceAsyncStub":
    return call.gateway.stub("brief", BriefServiceStub)


@source("project-brief-")
async def _get_operation(call: Call, query: OperationQuery) -> Operation:
    return (await brief_service(call).GetOperation(GetOperationRequest(query=query))).operation


def given_document(call: Call) -> Document | None:
    if INPUT in call and CONTENT in call:
        raise ApmError(Code.INVALID_ARGUMENT, "Give input or content, not both.")
    if CONTENT not in call:
        return call.project.read(call[INPUT], most_bytes=MOST_DOCUMENT_BYTES) if INPUT in call else None
    if len(content := call[CONTENT].encode()) > MOST_DOCUMENT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "content is over the limit of 2 MB. Split it.")
    return Document(content=content)


async def surroundings(call: Call) -> Surroundings:
    return Surroundings() if call.gateway.is_remote else await asyncio.to_thread(_look_around, call.project)


def _look_around(project: Project) -> Surroundings:
    from apm_gateway.toolkit.sketch import sketch

    brief = ""
    with suppress(ApmError):
        saved = project.read(str(project.output_path(_SAVED_BRIEF)), most_bytes=2 * MOST_DOCUMENT_BYTES)
        brief = shorten(decode_text(saved.content), _BRIEF_CHARACTERS_SENT)
    return Surroundings(repository=sketch(project.root), brief=brief)
