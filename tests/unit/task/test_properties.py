"""Seeded properties of the plan: under any edits, and through its file."""

import json

from hypothesis import given

from apm_errors import ApmError
from apm_task.adapters.plan_format.document import read_plan
from apm_task.domain.edit import changes
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.history.entries import entry_for
from apm_task.domain.history.rewind import Acknowledged, dropped_changes
from apm_task.domain.history.undo import undo
from apm_task.domain.plan.damage import damage_notices
from apm_task.domain.plan.plan import Plan
from tests.support.random_edits import (
    assert_same,
    attempt,
    batches,
    copy_of,
    nodes,
    picks,
    seeded_plan,
)


def test_an_unknown_status_is_still_reported_after_its_subtask_changes_parent():
    stored = [{"id": 1, "title": "a", "subtasks": [{"id": 1, "title": "b", "status": "odd"}]}, {"id": 2, "title": "c"}]
    plan = copy_of(read_plan(json.dumps({"tasks": stored}).encode(), "plan").tasks)
    assert damage_notices(plan)[0].message.endswith(": 1.1.")
    apply_batch(plan, [changes.MoveTask("1.1", "2")])
    assert damage_notices(plan)[0].message.endswith(": 2.1.")


def test_a_batch_of_subtasks_does_not_repeat_their_parent_in_each_result():
    parent = changes.CreateTask({"title": "parent", "details": "long"}, ref="p")
    results, _ = apply_batch(Plan(), [parent, *(changes.CreateTask({"title": "s"}, parent="p") for _ in range(3))])
    assert [subtask.id for subtask in results[0].tasks[0].subtasks] == ["1.1", "1.2", "1.3"]
    assert {(each.related.id, each.related.details, each.related.subtasks) for each in results[1:]} == {("1", "", ())}


def take_back(plan, delta, action="edit", *, is_latest):
    undo(plan, entry_for(delta, at=0, actor="", action=action), delta, is_latest=is_latest)
    plan.accept()


@given(batches)
def test_undoing_in_reverse_restores_each_earlier_plan(script):
    plan, past = seeded_plan(), []
    for batch in script:
        before = list(plan.tasks)
        if delta := attempt(plan, batch):
            past.append((before, delta))
    for before, delta in reversed(past):
        take_back(plan, delta, is_latest=True)
        assert_same(list(plan.tasks), before)


@given(batches, picks)
def test_undoing_an_old_change_is_refused_or_leaves_edges_whole(script, pick):
    plan = seeded_plan()
    deltas = [delta for batch in script if (delta := attempt(plan, batch))] or [plan.delta()]
    before = list(plan.tasks)
    try:
        take_back(plan, deltas[pick % len(deltas)], is_latest=False)
    except ApmError:
        plan.rollback()
        assert list(plan.tasks) == before
    assert not plan.missing_ids
    assert not plan.repeated_ids
    assert len({node.uid for node in nodes(plan)}) == len(nodes(plan))


@given(batches, picks)
def test_whatever_a_rewind_drops_comes_back(script, pick):
    plan, past = seeded_plan(), Acknowledged()
    versions = [list(plan.tasks)]
    for batch in script:
        for edit in (attempt(plan, batch) or plan.delta()).edits:
            past.tasks[edit.task.uid].add(edit.before, edit.after)
        versions.append(list(plan.tasks))
    rewound = copy_of(versions[pick % len(versions)])
    take_back(rewound, dropped_changes(rewound, past), "rewind", is_latest=True)
    assert_same(list(rewound.tasks), versions[-1])
