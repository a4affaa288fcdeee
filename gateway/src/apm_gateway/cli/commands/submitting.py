"""Answering a work order from a terminal."""

from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.verbs import command
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import DRY_RUN, INPUT
from apm_gateway.tools.common.brief_service import CONTENT, given_document
from apm_gateway.tools.plan.proposals import PARENT_ID, TOKEN
from apm_text import decode_text
from apm_text.wrapping import unwrapped

_SHAPE = 'Give {"token": …, "tasks": […]}, or the list of tasks alone.'


@command(
    Verb("submit input", Section.CHANGE, "planning.show_revision"),
    required=[INPUT.cli(help='JSON: {"token": …, "tasks": […]}, or the list of tasks alone.')],
    optional=[
        CONTENT,
        TOKEN.cli(help="Of the work order, if the file has none."),
        PARENT_ID.cli("--parent ID"),
        DRY_RUN,
    ],
)
async def submit(call: Call) -> Reply:
    """Add and edit tasks at once, as the answer to a work order does.

    Example: agentpm submit answer.json --dry-run
    """
    from apm_text import jsonc  # slow to import

    document = await given_document(call)
    assert document
    try:
        answer = jsonc.parse(unwrapped(decode_text(document.content)))
    except (ValueError, RecursionError) as error:
        raise ApmError(Code.INVALID_ARGUMENT, f"The answer is not JSON: {error}. {_SHAPE}") from None
    answer = answer if isinstance(answer, dict) else {"tasks": answer}
    if "tasks" not in answer:
        raise ApmError(Code.INVALID_ARGUMENT, f"The answer has no tasks. {_SHAPE}")
    given = {param.name: call.get(param, answer.get(param.name)) for param in (TOKEN, PARENT_ID, DRY_RUN)}
    return await call.run("submit", tasks=answer["tasks"], **given)
