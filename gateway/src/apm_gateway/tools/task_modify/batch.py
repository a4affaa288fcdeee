"""What the actions of `apm_task_modify` that need no model have in common."""

from collections.abc import Mapping
from typing import Any

from apm_contracts.task.v1.change_pb2 import Change, ChangeResult, Precondition, TaskFields
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesResponse
from apm_errors import invalid, listing
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.tools.common.fields import FIELDS

TITLE = FIELDS["title"].param
SKIP_GENERATE = params.flag("skipGenerate", "Don't refresh the Markdown task files").not_in_cli()

WHAT_NEXT = "Call apm_task get_next to see what to work on, or apm_work claim to take it."


def task_fields(values: Mapping[str, Any]) -> TaskFields:
    message = TaskFields()
    for key in values.keys() & FIELDS.keys():
        FIELDS[key].write(message, values[key])
    return message


def given_fields(call: Call, *, clearing: bool = True) -> TaskFields:
    """Without `clearing` an empty value is left out, since some clients fill in every field."""
    return task_fields({key: value for key, value in call.values.items() if value or clearing})


def _seen(given: object) -> dict[str, Any]:
    if not isinstance(given, dict) or not given.keys() <= FIELDS.keys():
        raise ValueError("an object of a task's fields")
    return {key: FIELDS[key].param.parse(value) if value else "" for key, value in given.items()}


SEEN = params.Param("seen", {}, _seen)
"""What the fields to be changed held when the person looked. If they differ by now, the change is refused."""


async def apply(call: Call, *changes: Change, **fields: Any) -> list[ChangeResult]:
    return list((await send(call, *changes, **fields)).results)


async def send(call: Call, *changes: Change, **fields: Any) -> ApplyChangesResponse:
    preconditions = []
    if (seen := call.get(SEEN)) is not None:
        if unseen := sorted(call.values.keys() & FIELDS.keys() - seen.keys()):
            raise invalid(SEEN.name, f"must give the present value of {listing(unseen)}.")
        preconditions = [Precondition(id=each.update_task.id, fields=task_fields(seen)) for each in changes]
    how: dict[str, Any] = {"action": call.action, "skip_task_files": call.get(SKIP_GENERATE), **fields}
    return await call.ask(ApplyChangesResponse, changes=changes, preconditions=preconditions, **how)
