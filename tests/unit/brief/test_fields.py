"""One table drives all that the service does with a task's plain fields."""

import importlib.util
import sys

import pytest

from apm_brief.adapters.grpc import messages
from apm_brief.adapters.grpc.values import given_values, task_fields, values_of
from apm_brief.application import answers
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import FIELDS, Field, stored_name
from apm_brief.domain.plans.plan import Plan, Task
from apm_brief.domain.proposals.batch import Outcome, batch_of, difference_of
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.review import Review
from apm_contracts.brief.v1.planning_pb2 import ProposedTask
from apm_contracts.task.v1 import task_pb2

TASK = Task("1", "u1", fields={name: () if known.is_list else "" for name, known in FIELDS.items()})
SAMPLES = {name: ("a",) if known.is_list else (*known.choices, "Words")[0] for name, known in FIELDS.items()}
SAMPLES |= {name: "2" for name, known in FIELDS.items() if known.is_id}


def batch(entry, task=TASK):
    review = Review(Proposal((entry,)), Plan([task, Task("2", "u2")]))
    assert review.faults == []
    return batch_of(review)


def test_the_table_names_every_plain_field_that_an_agent_can_submit():
    others = {"id", "ref", "status", "dependencies", "requirements", "subtasks", "faults"}
    assert set(ProposedTask.DESCRIPTOR.fields_by_name) - others == set(FIELDS)
    assert set(values_of(task_pb2.Task(), FIELDS).values()) <= {"", ()}


def test_values_of_every_kind_survive_the_wire():
    values = SAMPLES | {"status": "in-progress", "dependencies": ("1", "2.1"), "requirements": (), "complexity": 3}
    assert given_values(task_fields(values)) == values


@pytest.mark.parametrize("name", FIELDS)
def test_an_edit_by_a_model_is_written_if_nobody_else_changed_that_field(name):
    made = batch(answers.TaskEdit.model_validate({"id": "1", stored_name(name): SAMPLES[name]}).entry())
    assert [change.fields for change in made.changes] == [{name: SAMPLES[name]}]
    assert made.expectations[0].fields[name] == TASK.fields[name]
    assert difference_of(made, [Outcome(True, TASK)]).changed == [(TASK, [stored_name(name)])]


def test_a_priority_that_is_not_edited_may_change_meanwhile():
    assert "priority" not in batch(Entry("1", fields={"details": "More"})).expectations[0].fields


def test_a_submitted_choice_is_read_in_any_case_and_an_empty_text_clears():
    assert messages.entry(ProposedTask(details="", priority=" High"), "").fields == {"details": "", "priority": "high"}
    assert messages.entry(ProposedTask(priority=""), "").fields == {}


def test_a_field_that_planners_do_not_write_passes_through():
    assert batch(Entry("1", fields={"complexity": 4})).changes[0].fields == {"complexity": 4}


def test_a_new_field_needs_only_its_row(monkeypatch):
    monkeypatch.setitem(FIELDS, "touched_paths", Field(is_list=True, hint="Globs that it will touch"))
    spec = importlib.util.spec_from_file_location("answers_anew", answers.__file__)
    monkeypatch.setitem(sys.modules, spec.name, anew := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(anew)
    for shape in (anew.OutlinedTask, anew.NewTask, anew.Subtask, anew.Rewrite, anew.TaskEdit):
        assert shape.model_json_schema()["properties"]["touchedPaths"]["description"] == "Globs that it will touch"
    entry = anew.NewTask.model_validate({"title": "Cart", "touchedPaths": ["src/*", "docs/*"]}).entry()
    assert batch(entry).changes[0].fields["touched_paths"] == ("src/*", "docs/*")
    assert "Touched paths: src/*, docs/*" in briefing.describe(TASK.setting(entry.fields))


@pytest.mark.parametrize(
    ("origin", "came_of", "is_outline"),
    [
        ("shop/cart#add", True, True),
        ("claude:shop/0123456789abcdef/1", True, False),
        ("other-model:shop/0123456789abcdef/2 #2+", True, False),
        ("claude:shopping/0123456789abcdef/1", False, False),
        ("imported:shop/3", False, False),
        ("agent:0123456789abcdef", False, False),
        ("", False, False),
    ],
)
def test_an_origin_tells_which_brief_and_planner_made_a_task(origin, came_of, is_outline):
    task = Task("1", "u1", origin=origin)
    assert (task.came_of("shop"), task.is_outline_of("shop")) == (came_of, is_outline)
