"""What a pull makes of two sides that disagree."""

import json

import pytest

from apm_task.adapters.plan_format.merged_file import read_version
from apm_task.domain.merge.pulling import pull
from apm_task.domain.plan.plan import Plan


def task(name, uid=None, *needs, **fields):
    apm = {"uid": uid or f"uid-{name}", **fields.pop("apm", {})}
    return {"id": name, "title": f"Task {name}", "dependencies": list(needs), "apm": apm, **fields}


def version(*tasks, requirements=()):
    document = {"tasks": tasks, "metadata": {"apm": {"requirements": requirements}}}
    return read_version(json.dumps(document).encode(), "a side")


def pulled(base, ours, theirs):
    plan = Plan()
    plan.replace_tasks(ours.tasks)
    plan.header = ours.header
    plan.accept()
    return plan, pull(plan, base, theirs, 0)


def test_their_whole_text_is_kept_once_however_often_the_pull_is_repeated():
    base, theirs = version(task("1")), version(task("1", details="x" * 5000))
    plan, result = pulled(base, version(task("1", details="ours")), theirs)
    pull(plan, base, theirs, 1)
    [note] = plan.get("1").notes
    assert (plan.get("1").details, note.text.endswith("x" * 5000)) == ("ours", True)
    assert [conflict.kind for conflict in result.conflicts] == ["field"]


@pytest.mark.parametrize("we_removed", [True, False])
def test_a_task_that_one_side_removed_and_the_other_finished_is_kept(we_removed):
    sides = [version(task("1")), version(task("1"), task("2", status="done"))]
    plan, result = pulled(version(task("1"), task("2")), *(sides if we_removed else sides[::-1]))
    assert plan.get("2").status == "done"
    assert result.conflicts[0].message.startswith("Ours removed" if we_removed else "Theirs removed")


def test_a_removal_that_nobody_contests_is_taken():
    plan, result = pulled(version(task("1"), task("2")), version(task("1"), task("2")), version(task("1")))
    assert ([each.id for each in plan.tasks], result.removed, result.conflicts) == (["1"], 1, [])


def test_published_ids_stay_and_our_edges_follow_our_tasks():
    ours = version(task("1", "mine"), task("2", "next", "1"))
    plan, result = pulled(version(), ours, version(task("1", "theirs")))
    assert (plan.get("theirs").id, plan.get("next").dependencies) == ("1", (plan.get("mine").id,))
    assert result.new_ids == {"1": "3"}


def test_their_new_subtask_of_a_task_that_we_made_a_subtask_becomes_a_task():
    ours = version(task("1", subtasks=[task("1.1", "uid-2")]))
    plan, _ = pulled(version(task("1"), task("2")), ours, version(task("1"), task("2", subtasks=[task("2.1", "new")])))
    assert (plan.get("uid-2").id, plan.get("new").id) == ("1.1", "3")


def test_a_cycle_that_neither_side_had_keeps_our_edge():
    ours, theirs = version(task("1", None, "2"), task("2")), version(task("1"), task("2", None, "1"))
    plan, result = pulled(version(task("1"), task("2")), ours, theirs)
    assert (plan.get("1").dependencies, plan.get("2").dependencies) == (("2",), ())
    assert [conflict.kind for conflict in result.conflicts] == ["cycle"]


def test_a_requirement_that_we_removed_and_they_cite_is_kept():
    stated = [{"id": "R1", "title": "Lending"}]
    theirs = version(task("1", apm={"requirements": ["R1"]}), requirements=stated)
    plan, _ = pulled(version(task("1"), requirements=stated), version(task("1")), theirs)
    assert [each.id for each in plan.header.requirements] == list(plan.get("1").requirements) == ["R1"]


def test_a_claim_here_yields_to_their_finishing_the_task():
    ours = version(task("1", status="in-progress", apm={"attempts": [{"key": "k", "agent": "a"}]}))
    plan, result = pulled(version(task("1")), ours, version(task("1", status="done")))
    assert (plan.get("1").status, plan.get("1").attempts[0].ended) == ("done", "taken")
    assert [conflict.kind for conflict in result.conflicts] == ["claim"]


def test_a_parking_here_yields_to_their_finishing_the_task():
    asked = task("1", status="deferred", apm={"notes": [{"kind": "question", "text": "Which port?"}]})
    plan, result = pulled(version(task("1")), version(asked), version(task("1", status="done")))
    assert (plan.get("1").status, result.conflicts) == ("done", [])
