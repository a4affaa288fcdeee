"""Plans that people edited by hand, damaged ones too, merge into a file that opens, or are refused clearly."""

import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.adapters.plan_format.document import read_plan
from apm_task.adapters.plan_format.merged_file import merge_files
from tests.integration.fuzz.plan_inputs import ANYTHING, IDS, METADATA, OURS, PLANS, TEXTS, WORDS, damaged, few, saved
from tests.support.fuzzing import fuzz_settings
from tests.support.plan_files import MARKED, SAMPLE, rewritten

FIELDS = {"id": IDS, "title": TEXTS, "status": WORDS, "dependencies": few(IDS), "owner": ANYTHING, "apm": OURS}
EDITS = st.one_of([st.tuples(st.just(key), values) for key, values in FIELDS.items()])


def lists_in(plan):
    below = (each.get("subtasks") for each in plan["tasks"] if isinstance(each, dict))
    return [plan["tasks"], *(each for each in below if isinstance(each, list))]


def edited_by_hand(data, plan, mark):
    """Give the plan after a few edits. The tasks that they add have `mark` in their uid."""
    plan = copy.deepcopy(plan)
    for number in range(data.draw(st.integers(1, 4))):
        source, target = (lists_in(plan)[data.draw(st.integers(0, len(lists_in(plan)) - 1))] for _ in range(2))
        how = data.draw(st.sampled_from(["edit", "edit", "add", "move", "paste", "delete", "metadata"]))
        at = data.draw(st.integers(0, max(len(source) - 1, 0)))
        if how == "metadata":
            plan["metadata"] = data.draw(METADATA)
        elif how == "add" or not source or not isinstance(source[at], dict):
            new = {"title": f"{mark} {number}", "apm": {"uid": f"{mark} {number}"}, "subtasks": []}
            target.append({"id": data.draw(IDS), **new})
        elif how == "edit":
            source[at].update([data.draw(EDITS)])
        elif how == "delete":
            del source[at]
        else:
            target.append(copy.deepcopy(source.pop(at) if how == "move" else source[at]))
    return plan


def nodes(content):
    return [node for task in read_plan(content, "plan").tasks for node in task.with_subtasks()]


def check_merge(base, ours, theirs):
    """Give the file as it is with our side of each conflict and with theirs, or nothing if the merge is refused."""
    try:
        content, merge = merge_files(base, ours, theirs)
    except ApmError:
        assert None in map(rewritten, (base, ours, theirs))
        return []
    content = content.replace(b"\r\n", b"\n")
    assert merge.conflicts or not MARKED.search(content)
    settled = [MARKED.sub(side, content) for side in (rb"\1", rb"\2")]
    for version, each in zip(merge[:2], settled, strict=True):
        assert rewritten(each)
        assert [node.uid for node in nodes(each)] == [
            node.uid for task in version.tasks for node in task.with_subtasks()
        ]
    return settled


@fuzz_settings(50)
@given(st.data(), PLANS | st.just(json.loads(SAMPLE)), st.booleans())
def test_neither_side_loses_what_it_added(data, plan, has_uids):
    if has_uids and (written := rewritten(json.dumps(plan).encode())):
        plan = json.loads(written)
    sides = [json.dumps(edited_by_hand(data, plan, mark)).encode() for mark in ("ours", "theirs")]
    for mark, side, settled in zip(
        ("ours", "theirs"), sides, check_merge(json.dumps(plan).encode(), *sides), strict=False
    ):
        added = {node.title for node in nodes(side) if node.uid.startswith(mark)}
        assert added <= {node.title for node in nodes(settled)}


@fuzz_settings(20)
@given(PLANS)
def test_a_side_that_changed_nothing_keeps_every_task_of_the_other(plan):
    base, changed = SAMPLE.encode(), json.dumps(plan).encode()
    for sides in ((base, changed), (changed, base), (changed, changed)):
        for settled in check_merge(base, *sides):
            assert sorted(node.title for node in nodes(settled)) == sorted(node.title for node in nodes(changed))


@fuzz_settings(60)
@given(*[st.just(SAMPLE.encode()) | saved(damaged(SAMPLE))] * 3)
def test_damaged_files(base, ours, theirs):
    check_merge(base, ours, theirs)
