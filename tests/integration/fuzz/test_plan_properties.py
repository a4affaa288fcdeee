"""Any JSON as a plan, and any series of edits to one."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.adapters.plan_format.document import read_plan, write_plan
from tests.support.fuzzing import fuzz_settings
from tests.support.random_edits import answers, assert_same, assert_sound, attempt, batches, copy_of, nodes, seeded_plan

scalars = st.none() | st.booleans() | st.integers(-2, 5) | st.floats(allow_nan=False, allow_infinity=False)
scalars |= st.sampled_from(["", "1", "1.1", "2,3", "Done", "blocked", "high", "é\n\0"])
KEYS = ["id", "title", "status", "priority", "dependencies", "details", "subtasks", "apm", "uid", "notes", "plane", "x"]
anything = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=25,
)


@fuzz_settings(400)
@given(st.lists(st.dictionaries(st.sampled_from(KEYS), anything, max_size=6), max_size=4), anything)
def test_any_json_is_refused_clearly_or_reads_back_as_written(tasks, metadata):
    first = None
    with suppress(ApmError):
        first = read_plan(json.dumps({"tasks": tasks, "metadata": {"x": metadata}}).encode(), "plan")
    if first:
        answers(copy_of(first.tasks))
        written = write_plan(first.tasks, first.header, first.counters)
        second = read_plan(written, "plan")
        assert_same(first.tasks, second.tasks)
        assert write_plan(second.tasks, second.header, second.counters) == written


@fuzz_settings(150)
@given(batches)
def test_any_edits_leave_ids_unique_and_unreused_edges_whole_and_no_cycle(script):
    plan, owners = seeded_plan(), {}
    for batch in script:
        attempt(plan, batch)
        assert_sound(plan)
        assert all(owners.setdefault(node.id, node.uid) == node.uid for node in nodes(plan))
        assert answers(plan) == answers(copy_of(plan.tasks)), "an index has drifted"
    written = write_plan(plan.tasks, plan.header, plan.counters)
    read = read_plan(written, "plan")
    assert (read.tasks, read.header, read.counters) == (list(plan.tasks), plan.header, plan.counters)
