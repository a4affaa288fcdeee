"""The MCP prompts, which clients offer as commands."""

import json
from collections.abc import Mapping

import mcp_types as types
from mcp.shared.exceptions import MCPError

from apm_gateway.toolkit.call import Gateway
from apm_text import quote_block, shorten

_ROOT = types.PromptArgument(name="projectRoot", description="The project's absolute path", required=False)
_INPUT = types.PromptArgument(name="input", description="A requirements document, if there is one", required=False)
_CONTENT = types.PromptArgument(name="content", description="The requirements' text, if there is any", required=False)

_TEXTS = {
    "start_project": """Plan this project with AgentPM.

1. Call apm_project_brief_create. It gives a sessionId and a question, and skips what a document answers already.
2. Put each question to me, and pass my answer as response, with the sessionId. Do not answer for me.
3. At the review, show me the summary. Pass on my corrections, or "yes" once I agree.
4. Follow the operationId with apm_project_brief_status, then fetch it with apm_project_brief_result.
5. If the result has a workOrder, look at the repository and answer it with apm_plan submit.
6. Show me the plan and the first task.""",
    "work_next_task": """Work the next task of this project's AgentPM plan.

1. Take a task with apm_work claim, giving your name as agent. If none is ready, tell me what waitingOn says, and stop.
2. Read its context. If it is too large for one go, split it with apm_task_modify expand.
3. Do the work, and check it as its testStrategy says. Record decisions with apm_work note.
4. Report with apm_work complete, giving the claimId, what you did and your evidence. If you can't finish, give the task
   back with apm_work release, and say why.""",
}


def prompts(gateway: Gateway) -> list[types.Prompt]:
    """Over HTTP the tools take no paths, so the prompts ask for none."""
    takes = gateway.tools()["apm_project_brief_create"].actions[""].params
    document, place = (_INPUT, [_ROOT]) if _INPUT.name in takes else (_CONTENT, [])
    return [
        types.Prompt(
            name="start_project", description="Turn an idea or a document into a plan", arguments=[document, *place]
        ),
        types.Prompt(name="work_next_task", description="Take the next task and finish it", arguments=place),
    ]


def get_prompt(gateway: Gateway, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    prompt = next((prompt for prompt in prompts(gateway) if prompt.name == name), None)
    if prompt is None:
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {shorten(name, 100)!r}. Use {' or '.join(_TEXTS)}.")
    given = {known.name: arguments[known.name] for known in prompt.arguments or () if arguments.get(known.name)}
    quoted = quote_block(json.dumps(given, ensure_ascii=False))
    text = _TEXTS[name] + (f"\n\nUse these arguments:\n{quoted}" if given else "")
    message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=text))
    return types.GetPromptResult(description=prompt.description, messages=[message])
