"""`apm_plan` submit and revise."""

from collections.abc import Iterable

from msgspec.structs import replace

from apm_contracts.brief.v1.brief_service_pb2 import RevisePlanResponse, SubmitTasksResponse
from apm_contracts.brief.v1.planning_pb2 import Account, Difference, RevisionResult, SubmissionResult
from apm_contracts.task.v1.task_pb2 import Requirement
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, size_of, those_that_fit
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import spelled
from apm_gateway.tools.common.arguments import APM_PLAN, DOCUMENT, DRY_RUN, INPUT
from apm_gateway.tools.common.brief_service import CONTENT, PROMPT, given_document, start, surroundings
from apm_gateway.tools.common.entries import TASKS, proposed_task
from apm_gateway.tools.common.operations import finish, renders
from apm_gateway.tools.common.planning_json import account_json, finding_json, room, tasks_json
from apm_gateway.tools.common.task_json import task_row
from apm_text import counted

PARENT_ID = params.identifier("parentId", "Add the tasks as subtasks of this one")
TOKEN = params.identifier("token", "Of the workOrder answered")
_ANSWER = replace(TASKS, keeps_empty=True)  # an order may find nothing to change
_CHANGED_FIELDS_CHARACTERS = 70


@APM_PLAN.action("submit", "add and edit tasks at once", required=(_ANSWER,), optional=(PARENT_ID, TOKEN, DRY_RUN))
async def submit(call: Call) -> Reply:
    known = await surroundings(call) if call.get(TOKEN, "").startswith("refine") else None  # for the findings
    tasks = list(map(proposed_task, call[_ANSWER]))
    return await finish(call, start(call, SubmitTasksResponse, tasks=tasks, surroundings=known))


@renders(SubmissionResult)
def _submission(call: Call, result: SubmissionResult) -> Reply:
    if not result.token:
        return _reply(call, "submit", result.account, result.difference)
    left = {"findings": _rows(call, "findings", list(map(finding_json, result.findings))), "token": result.token}
    reply = _reply(call, "submit", result.account, result.difference, **left)
    count = len(result.findings)
    reply["message"] += (
        f" Left to mend, with this reply's token: {counted(count, 'finding')}." if count else " No findings."
    )
    return reply


@APM_PLAN.action(
    "revise",
    "follow changed requirements, or a prompt",
    optional=(
        INPUT.cli(help="The requirements as they are now."),
        CONTENT,
        DOCUMENT.cli(help="The planned document that this is a version of, if that is not clear."),
        PROMPT.cli(help="What to change, in words. Needs a model."),
        DRY_RUN,
    ),
    verb=Verb("revise input", Section.CHANGE, "planning.show_revision", asks_a_model=True),
)
async def revise(call: Call) -> Reply:
    """Bring the plan in line with changed requirements. Work that is under way is left alone.

    Example: agentpm revise docs/prd.md --dry-run
    """
    document = await given_document(call)
    if (document is None) == (PROMPT not in call):
        message = f"Give either the changed document or {spelled(PROMPT)}."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    return await finish(call, start(call, RevisePlanResponse, document=document, document_name=call.get(DOCUMENT)))


@renders(RevisionResult, documents=lambda result: [result.brief])
def _revision(call: Call, result: RevisionResult) -> Reply:
    return _reply(call, "revise", result.account, result.difference)


def _reply(call: Call, action: str, account: Account, made: Difference, **extra: object) -> Reply:
    more: Reply = {
        **extra,
        "obsolete": _rows(call, "obsolete", list(map(task_row, made.obsolete))),
        "leftAlone": _rows(call, "leftAlone", list(map(task_row, made.left_alone))),
        "replaced": _rows(call, "replaced", list(map(task_row, made.replaced))),
        "requirements": {
            "added": _rows(call, "requirements.added", _requirements(made.added_requirements)),
            "changed": _rows(call, "requirements.changed", _requirements(made.changed_requirements)),
            "retired": _rows(call, "requirements.retired", _requirements(made.retired_requirements)),
        },
        "dryRun": made.dry_run,
        **({"changeId": made.change_id} if made.change_id else {}),
        **account_json(call, account),
    }
    space = room(call, size_of(more))
    space -= min(_CHANGED_FIELDS_CHARACTERS * len(made.changed), space // 2)
    edited = tasks_json(call, "changed", [edit.task for edit in made.changed], space // 2 if made.added else space)
    changed = [task | {"changedFields": list(edit.fields)} for task, edit in zip(edited, made.changed, strict=False)]
    data = {"added": tasks_json(call, "added", made.added, space - size_of(edited)), "changed": changed, **more}
    return call.answer(data, _summary(made), lastQuery={"action": action})


def _rows(call: Call, name: str, rows: list[Reply]) -> list[Reply]:
    shown = those_that_fit(rows, room(call) // 8)
    if len(shown) < len(rows):
        call.warn("REPLY_SHORTENED", f"To fit the reply, {name} has the first {len(shown):,} of {len(rows):,}.")
    return shown


def _requirements(requirements: Iterable[Requirement]) -> list[Reply]:
    return [{"id": requirement.id, "title": requirement.title} for requirement in requirements]


def _summary(made: Difference) -> str:
    counts = {"added": len(made.added), "changed": len(made.changed), "cancelled": len(made.obsolete)}
    counts["removed"] = len(made.replaced)
    done = ", ".join(f"{counted(count, 'task')} {verb}" for verb, count in counts.items() if count)
    told = f"{done}." if done else "No task needs changing."
    if made.changed_guidance:
        told += " The constraints, stack, non-goals or open questions changed."
    if made.left_alone:
        told += f" Left alone, being under way or done: {counted(len(made.left_alone), 'task')}."
    return f"Preview, with nothing written: {told}" if made.dry_run else told
