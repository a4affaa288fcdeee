"""Every declaration of a task's fields agrees with the table in `Task`, and each row works everywhere."""

import json
from importlib.resources import files

import pytest
from msgspec.structs import replace

from apm_contracts.task.v1 import change_pb2, task_pb2
from apm_errors import ApmError, Code
from apm_gateway.tools.common import fields as gateway
from apm_task.adapters.grpc.messages import NUMBERS, ROW_FIELDS, task_message
from apm_task.adapters.grpc.requests import change_of
from apm_task.adapters.plan_format.tasks import decode_task, encode_task
from apm_task.adapters.task_markdown import task_markdown
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.edit.changes import MoveTask, Precondition, UpdateTask
from apm_task.domain.edit.setting import check_precondition, with_fields
from apm_task.domain.history.entries import entry_for
from apm_task.domain.history.rewind import Acknowledged, dropped_changes
from apm_task.domain.history.undo import undo
from apm_task.domain.imports.importing import import_sources
from apm_task.domain.imports.source import Source
from apm_task.domain.merge.plans import merge_plans
from apm_task.domain.merge.sides import Version
from apm_task.domain.plan.field import Kind, Merge, Stored
from apm_task.domain.plan.guidance import GuidanceKind
from apm_task.domain.plan.limits import MOST_TEXT_BYTES, check_task_texts
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import (
    FIELDS,
    PLAIN_FIELDS,
    REFERENCES,
    SHOWN_FIELDS,
    TOP_FIELDS,
    CheckOutcome,
    Counters,
    Ending,
    Header,
    NoteKind,
    Priority,
    Requirement,
    Task,
    Writer,
)
from apm_task.domain.work.context import context_packet

SCHEMA = json.loads(files("apm_task.adapters.plan_format").joinpath("artifacts.schema.json").read_text())
STORED = SCHEMA["$defs"]["task"]["properties"]
STORED_IN_APM = STORED["apm"]["properties"]
HEADER = Header(requirements=(Requirement("R1", "Lend tools"),))
ONE, TWO, THREE = (Task(name, f"u{name}", f"Task {name}", priority=Priority.MEDIUM) for name in "123")


def each_of(fields):
    return pytest.mark.parametrize("field", fields, ids=lambda field: field.key)


def of_kind(*kinds):
    return [field for field in SHOWN_FIELDS if field.kind in kinds]


def sample(field):
    if field.choices:
        return list(field.choices)[-1]
    ids = ("R1",) if field.name == "requirements" else ("2",)
    return {Kind.IDS: ids, Kind.LIST: ("a,b", "c"), Kind.NUMBER: 1, Kind.TASK_ID: "2"}.get(field.kind, "Sample")


def having(field, value=None, task=ONE):
    return replace(task, **{field.name: value or sample(field)})


def plan_of(*tasks):
    plan = Plan()
    plan.header = HEADER
    plan.replace_tasks(tasks)
    plan.accept()
    return plan


def merged(*sides):
    return merge_plans(*(Version(tasks, HEADER, Counters()) for tasks in sides), lambda uid: False)


def names(message):
    return {field.name: field.json_name for field in message.DESCRIPTOR.fields}


def test_the_struct_the_schema_the_protos_and_the_gateway_have_the_same_fields():
    assert set(Task.__struct_fields__) - FIELDS.keys() == {"extra", "apm_extra", "key_order"}

    in_apm = {field.key for field in FIELDS.values() if field.stored is Stored.IN_APM}
    assert STORED_IN_APM.keys() == in_apm
    assert STORED.keys() - {"apm"} == {field.key for field in FIELDS.values()} - in_apm - {"subtasks"}

    plain = {field.name: field.key for field in PLAIN_FIELDS}
    assert names(change_pb2.TaskFields) == plain | {"plane": "plane"}
    own = ("id", "uid", "subtasks", "notes", "plane", "extra", "claim")
    assert names(task_pb2.Task) == plain | {name: name for name in own} | {
        "parked_by": "parkedBy",
        "last_attempt": "lastAttempt",
    }

    assert gateway.FIELDS.keys() == {field.key for field in SHOWN_FIELDS}


@each_of(SHOWN_FIELDS)
def test_they_agree_on_its_kind(field):
    row, stored = gateway.FIELDS[field.key], (STORED | STORED_IN_APM)[field.key]
    assert row.kind.name == field.kind.name.removeprefix("TASK_")
    assert list(row.choices) == stored.get("enum", []) == list(field.choices or ())
    assert stored.get("maximum", 0) == (field.limit if field.kind is Kind.NUMBER else 0)
    assert field.name in [*ROW_FIELDS, "description"] or row.shown_from is gateway.Detail.WHOLE
    assert field.merge is not Merge.NEVER


@each_of(PLAIN_FIELDS)
def test_it_is_stored_and_read_back(field):
    encoded = encode_task(having(field))
    stored = json.loads(encoded)
    assert (stored["apm"] if field.stored is Stored.IN_APM else stored)[field.key] == json.loads(
        json.dumps(sample(field))
    )
    assert decode_task(encoded) == having(field)


@each_of([field for field in TOP_FIELDS if field.kind is not Kind.IDS])
def test_a_stored_value_that_we_cannot_read_stays_until_the_field_is_set(field):
    task = decode_task(json.dumps({"id": "1", field.key: [{"odd": 1}]}))
    assert json.loads(encode_task(task))[field.key] == [{"odd": 1}]
    assert decode_task(encode_task(task)) == task
    assert with_fields(task, {field.name: sample(field)}).extra == ()


@each_of(PLAIN_FIELDS)
def test_it_goes_to_the_proto_and_back(field):
    sent = getattr(task_message(having(field)), field.name)
    assert not field.choices or sent == NUMBERS[field.name][sample(field)] != 0
    if wrapper := change_pb2.TaskFields.DESCRIPTOR.fields_by_name[field.name].message_type:
        sent = {wrapper.fields[0].name: sent}
    change = change_of(change_pb2.Change(update_task={"id": "1", "fields": {field.name: sent}}))
    assert change.fields == {field.name: sample(field)}


@each_of(PLAIN_FIELDS)
def test_an_edit_of_it_is_named_guarded_and_undone(field):
    plan, as_read = plan_of(ONE, TWO), Precondition("1", {field.name: getattr(ONE, field.name)})
    check_precondition(plan, as_read)
    apply_batch(plan, [UpdateTask("1", {field.name: sample(field)})])
    delta = plan.delta()
    plan.accept()
    assert plan.get("1") == having(field)
    entry = entry_for(delta, at=0, actor="ana", action="update")
    if field.label:
        assert entry.summary == ("1: pending → cancelled" if field.name == "status" else f"1: changed {field.key}")
    with pytest.raises(ApmError) as refusal:
        check_precondition(plan, as_read)
    assert refusal.value.details["fields"] == [field.key]
    undo(plan, entry, delta, is_latest=True)
    assert plan.get("1") == ONE


@each_of(PLAIN_FIELDS)
def test_a_rewind_of_it_is_noticed(field):
    recorded = Acknowledged()
    recorded.tasks[ONE.uid].add(ONE, having(field))
    [loss] = dropped_changes(plan_of(ONE, TWO), recorded).edits
    assert (loss.before, loss.after) == (having(field), ONE)


@each_of(PLAIN_FIELDS)
def test_a_merge_takes_it_from_either_side(field):
    one_side, other_side = [having(field), TWO], [replace(ONE, extra=(("size", "1"),)), TWO]
    for sides in ((one_side, other_side), (other_side, one_side)):
        result = merged([ONE, TWO], *sides)
        assert (result.preferring_ours.tasks[0], result.conflicts) == (having(field, task=other_side[0]), [])


@each_of(of_kind(Kind.LINE, Kind.TEXT, Kind.LIST))
def test_a_text_over_its_limit_is_refused_in_an_edit_and_in_an_import(field):
    text = "x" * ((field.limit or MOST_TEXT_BYTES) + 1)
    value = (text,) if field.kind is Kind.LIST else text
    for attempt in (lambda: with_fields(ONE, {field.name: value}), lambda: check_task_texts(having(field, value))):
        with pytest.raises(ApmError) as refusal:
            attempt()
        assert refusal.value.code == Code.LIMIT_EXCEEDED


@each_of(SHOWN_FIELDS)
def test_the_task_file_and_the_packet_show_it(field):
    assert task_markdown(having(field), "") != task_markdown(ONE, "")
    before, after = (context_packet(plan_of(task, TWO), task).text for task in (ONE, having(field)))
    assert before != after or field.name == "complexity"


@each_of([FIELDS[name] for name in ("dependencies", *REFERENCES)])
def test_an_id_in_it_follows_its_task(field):
    def naming(task_id):
        return (task_id,) if field.kind is Kind.IDS else task_id

    plan = plan_of(having(field), TWO, THREE)
    apply_batch(plan, [MoveTask("2", "3")])
    assert getattr(plan.get("1"), field.name) == naming("3.1")

    result = merged([ONE], [ONE, replace(TWO, uid="ours")], [having(field), TWO])
    assert getattr(result.preferring_ours.tasks[0], field.name) == naming("3")

    plan = plan_of(ONE, TWO)
    import_sources(plan, [Source("taskmaster", "tasks.json", [having(field), TWO])])
    assert getattr(plan.get("3"), field.name) == naming("4")


@pytest.mark.parametrize(
    ("record", "key", "words"),
    [
        ("note", "kind", NoteKind),
        ("note", "writer", Writer),
        ("note", "check", CheckOutcome),
        ("attempt", "ended", Ending),
        ("guidance", "kind", GuidanceKind),
    ],
)
def test_the_schema_allows_every_word_that_a_record_may_hold(record, key, words):
    assert SCHEMA["$defs"][record]["properties"][key]["enum"] == list(words)
