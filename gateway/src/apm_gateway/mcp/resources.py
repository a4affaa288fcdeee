"""An interview and its brief as MCP resources, at the URIs that replies give."""

import re
from urllib.parse import unquote

import mcp_types as types
from mcp.shared.exceptions import MCPError

from apm_contracts.brief.v1.brief_service_pb2 import GetInterviewResponse
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call, Gateway
from apm_gateway.toolkit.project import PROJECT_ROOT
from apm_gateway.toolkit.replies import to_json
from apm_text import shorten

_JSON = "application/json"
_KINDS = {
    "project-brief": "A project's brief, as apm_project_brief_create takes it",
    "interview-state": "An interview's stage, question and answers",
}
_URI = re.compile(rf"resource://({'|'.join(_KINDS)})-([\w-]+)/?(?:\?projectRoot=(.*))?")


def resource_templates(gateway: Gateway) -> list[types.ResourceTemplate]:
    query = "{?projectRoot}" if PROJECT_ROOT in gateway.tools()["apm_project_brief_create"].common else ""
    return [
        types.ResourceTemplate(
            name=kind, uri_template=f"resource://{kind}-{{id}}{query}", description=what, mime_type=_JSON
        )
        for kind, what in _KINDS.items()
    ]


async def read_resource(gateway: Gateway, uri: str) -> types.ReadResourceResult:
    try:
        if not (found := _URI.fullmatch(uri)):
            message = f"There is no resource {shorten(uri, 200)}. Use a projectBriefUri or an interviewStateUri."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        kind, name, root = found.groups()
        call = Call(gateway, "", {PROJECT_ROOT.name: unquote(root)} if root else {}, [])
        interview = await call.ask(GetInterviewResponse, session_id=f"session-{name.removeprefix('session-')}")
    except ApmError as error:
        is_unknown = error.code in (Code.INVALID_ARGUMENT, Code.INTERVIEW_NOT_FOUND)
        code = types.INVALID_PARAMS if is_unknown else types.INTERNAL_ERROR
        raise MCPError(code, error.message, {"uri": uri, "code": error.code}) from None
    text = interview.brief.content.decode() if kind == "project-brief" else _state(interview)
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, mime_type=_JSON, text=text)])


def _state(interview: GetInterviewResponse) -> str:
    turn = interview.turn
    state = {
        "sessionId": turn.session_id,
        "stage": turn.stage,
        "question": turn.question,
        "openStages": list(turn.open_stages),
        "answers": [{"stage": answer.stage, "response": answer.response} for answer in interview.answers],
        "maxTasks": interview.max_tasks or None,
    }
    return to_json(state)
