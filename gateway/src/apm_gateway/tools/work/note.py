"""Leaving a note."""

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_errors import ApmError, Code, again
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Arguments, Section, Verb
from apm_gateway.toolkit.wording import spelled
from apm_gateway.tools.common.arguments import CLAIM_ID, ID
from apm_gateway.tools.plan.rules import add_guidance
from apm_gateway.tools.work.common import APM_WORK, TEXT, about

SCOPE = params.choice("scope", ("task", "project"), "project: a rule for all tasks; no id").cli(
    help="With project and no id, add a rule that every agent is told."
)


def _lone_text(typed: Arguments) -> Arguments:
    """A rule has no id, so its text stands in the id's place."""
    if typed.get("scope") == "project" and "id" in typed and "text" not in typed:
        return {"text" if name == "id" else name: value for name, value in typed.items()}
    return typed


@APM_WORK.action(
    "note",
    "claimId renews the lease",
    optional=[ID, TEXT, CLAIM_ID, SCOPE],
    verb=Verb("note id text", Section.WORK, reread=_lone_text),
)
async def note(call: Call) -> Reply:
    """Leave a note on a task, or add a rule for the whole project.

    Example: agentpm note 4 "The API returns dates in UTC"
    """
    is_rule = call.get(SCOPE) == "project"
    if missing := [param for param in ([TEXT] if is_rule else [ID, TEXT]) if param not in call]:
        message = f"This needs {' and '.join(map(spelled, missing))}. Give that, and try again."
        raise ApmError(Code.INVALID_ARGUMENT, message, missing=[param.name for param in missing])
    if is_rule:
        if ID in call:
            ways = again("add the rule", id=None), again("note it on the task", scope=None)
            raise ApmError(Code.INVALID_ARGUMENT, "A project rule is for every task, so it takes no id.", *ways)
        return await add_guidance(call, call[TEXT])
    noted = await call.ask(pb.AddNoteResponse)
    return about(noted.task, f"Added a note to task {noted.task.id}")
