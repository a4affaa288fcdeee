"""What the actions of `apm_task_modify` that need no model have in common."""

from apm_contracts.task.v1.change_pb2 import Change, ChangeResult, IdList, TaskFields
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest, ApplyChangesResponse
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.tools.shared import PRIORITY, STATUS, task_service
from apm_gateway.tools.task_json import PRIORITIES, STATUSES

TITLE = params.text("title")
DESCRIPTION = params.text("description", keeps_empty=True)
DETAILS = params.text("details", "How to implement it", keeps_empty=True)
TEST_STRATEGY = params.text("testStrategy", keeps_empty=True)
DEPENDENCIES = params.id_list("dependencies", 'Ids it waits for: "1,2.3"')
SKIP_GENERATE = params.flag("skipGenerate", "Don't refresh the Markdown task files")
TEXTS = (DESCRIPTION, DETAILS, TEST_STRATEGY)

WHAT_NEXT = "Call apm_task get_next to see what to work on, or apm_work claim to take it."


def given_fields(call: Call, *, clearing: bool = True) -> TaskFields:
    """Without `clearing` an empty text is left out, since some clients fill in every field."""
    description, details, test_strategy = (call.get(text) if clearing else call.get(text) or None for text in TEXTS)
    return TaskFields(
        title=call.get(TITLE),
        description=description,
        details=details,
        test_strategy=test_strategy,
        status=STATUSES.get(call.get(STATUS, "")),
        priority=PRIORITIES.get(call.get(PRIORITY, "")),
        dependencies=IdList(ids=call[DEPENDENCIES]) if DEPENDENCIES in call else None,
    )


async def apply(call: Call, *changes: Change, create_plan: bool = False) -> list[ChangeResult]:
    return list((await send(call, *changes, create_plan=create_plan)).results)


async def send(call: Call, *changes: Change, create_plan: bool = False) -> ApplyChangesResponse:
    request = ApplyChangesRequest(
        plan=call.plan,
        request_id=call.request_id,
        changes=changes,
        action=call.action,
        skip_task_files=call.get(SKIP_GENERATE, False),
        create_plan=create_plan,
    )
    response = await task_service(call).ApplyChanges(request)
    call.saw(response.info)
    return response
