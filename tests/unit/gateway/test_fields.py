"""The gateway's table of fields and the protos say the same."""

import pytest

from apm_contracts.brief.v1.planning_pb2 import ProposedTask
from apm_contracts.task.v1.change_pb2 import TaskFields
from apm_contracts.task.v1.task_pb2 import Task
from apm_gateway.toolkit.catalog import action_named
from apm_gateway.tools.common.entries import proposed_task
from apm_gateway.tools.common.fields import FIELDS, Kind
from apm_gateway.tools.common.task_json import task_json
from apm_gateway.tools.task_modify.batch import task_fields

NOT_PLAIN = {"id", "uid", "subtasks", "notes", "origin", "plane", "extra", "claim", "parkedBy", "lastAttempt"}


def keys(message):
    return set(message.DESCRIPTOR.fields_by_camelcase_name)


def sample(field):
    if field.kind is Kind.CHOICE:
        return list(field.choices)[-1]
    return {Kind.IDS: ["1", "2.3"], Kind.LIST: ["a", "b"], Kind.NUMBER: 7}.get(field.kind, "Text")


def test_every_plain_field_of_the_protos_has_a_row():
    assert keys(Task) - NOT_PLAIN == keys(TaskFields) - NOT_PLAIN == set(FIELDS)
    submitted = {key for key, field in FIELDS.items() if "submit" in field.set_by}
    assert keys(ProposedTask) - {"id", "ref", "status", "subtasks", "faults"} == submitted


@pytest.mark.parametrize("field", FIELDS.values(), ids=FIELDS)
def test_a_value_goes_from_an_argument_to_the_proto_and_back(field):
    [(_, sent)] = task_fields({field.key: field.param.parse(sample(field))}).ListFields()
    stored = sent.ListFields()[0][1] if field.kind in (Kind.IDS, Kind.LIST) else sent
    assert task_json(Task(**{field.attribute: stored}))[field.key] == sample(field)
    for name in field.set_by:
        if name == "submit":
            proposed = proposed_task({field.key: sample(field)})
            assert [each.name for each, _ in proposed.ListFields()] == [field.attribute]
        else:
            assert field.key in action_named(name).params
