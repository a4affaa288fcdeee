import json

import pytest

from apm_task.adapters.plan_format.merged_file import merge_files
from tests.support.mcp_client import all_edges, task
from tests.support.plan_files import MARKED


def known(name, *dependencies, uid=None, apm=(), **fields):
    return task(name, *dependencies, **fields, apm={"uid": uid or f"u{name}", **dict(apm)})


def plan(*tasks, **apm):
    return json.dumps({"tasks": tasks, "metadata": {"apm": apm}}, indent=2).encode()


def merge(*files):
    """Give the plan with our side of each conflict kept, the same for theirs, and the kinds of conflict."""
    content, merged = merge_files(*files)
    as_ours, as_theirs = (json.loads(MARKED.sub(side, content)) for side in (rb"\1", rb"\2"))
    return as_ours, as_theirs, [conflict.kind for conflict in merged.conflicts]


def test_an_id_that_we_used_and_deleted_is_not_given_again():
    merged, _, kinds = merge(plan(known("1")), plan(known("1"), lastId=2), plan(known("1", "2"), known("2")))
    assert (all_edges(merged), kinds) == ({"1": ["3"], "3": []}, [])


def test_a_task_that_both_added_is_one_task_whose_statuses_must_agree():
    ours = plan(known("1", uid="own"), known("2", uid="shared"))
    merged, _, kinds = merge(plan(), ours, plan(known("1", uid="shared", title="Task 2"), known("2", "1")))
    assert (all_edges(merged), kinds) == ({"1": [], "2": [], "3": ["2"]}, [])
    assert merge(plan(), plan(known("1")), plan(known("1", status="done")))[2] == ["field"]


def test_a_title_edited_by_hand_is_the_same_task():
    merged, _, kinds = merge(plan(task(1)), plan(task(1, title="Better")), plan(task(1, status="done")))
    assert ([(each["title"], each["status"]) for each in merged["tasks"]], kinds) == ([("Better", "done")], [])


def test_a_status_that_we_do_not_know_conflicts_like_any_other():
    ours, theirs, kinds = merge(*(plan(known("1", status=each)) for each in ("pending", "blocked", "done")))
    assert (ours["tasks"][0]["status"], theirs["tasks"][0]["status"], kinds) == ("blocked", "done", ["field"])


def test_notes_and_unknown_fields_of_both_are_kept():
    def side(at, **fields):
        return plan(known("1", apm={"notes": [{"at": at, "text": at}]}, **fields))

    merged, _, kinds = merge(plan(known("1", old=1)), side("2026-01", size=2), side("2026-02", old=1, owner="ana"))
    [stored] = merged["tasks"]
    assert [note["text"] for note in stored["apm"]["notes"]] == ["2026-01", "2026-02"]
    assert (stored["size"], stored["owner"], "old" in stored, kinds) == (2, "ana", False, [])


def test_an_edge_to_a_deleted_task_can_be_settled_either_way():
    base = plan(known("1"), known("2", "1"), known("3"))
    ours, theirs, kinds = merge(base, plan(known("2"), known("3")), plan(known("1"), known("2", "1"), known("3", "1")))
    assert (all_edges(ours), all_edges(theirs), kinds) == (
        {"2": [], "3": []},
        {"1": [], "2": ["1"], "3": ["1"]},
        ["needed"],
    )


def test_a_cycle_through_a_parent_is_a_conflict():
    def side(first=(), second=()):
        return plan(known("1", *first, subtasks=[known("1.1")]), known("2", *second))

    ours, theirs, kinds = merge(side(), side(first=["2"]), side(second=["1.1"]))
    assert (all_edges(ours), kinds) == ({"1": ["2"], "1.1": [], "2": []}, ["cycle"])
    assert all_edges(theirs) == {"1": [], "1.1": [], "2": ["1.1"]}


def test_damage_that_was_there_before_blocks_no_merge():
    damaged = [known("1", "2"), known("2", "1", "4"), known("2", uid="twin")]
    merged, _, kinds = merge(plan(*damaged), plan(*damaged, known("3")), plan(*damaged, known("3", uid="other")))
    assert ([each["id"] for each in merged["tasks"]], kinds) == (["1", "2", "2", "3", "5"], [])


def test_a_requirement_that_an_earlier_merge_renumbered_is_followed():
    def side(*requirements, cites):
        listed = [{"id": name, "title": title, "text": text} for name, title, text in requirements]
        return plan(known("1", apm={"requirements": [cites]}), requirements=listed)

    theirs = side(("R7", "Export", ""), ("R8", "Log in", "Old"), cites="R8")
    merged, _, kinds = merge(
        side(("R7", "Log in", "Old"), cites="R7"), side(("R7", "Log in", "New"), cites="R7"), theirs
    )
    held = {each["id"]: (each["title"], each.get("text")) for each in merged["metadata"]["apm"]["requirements"]}
    assert (held, kinds) == ({"R7": ("Export", None), "R8": ("Log in", "New")}, [])
    assert merged["tasks"][0]["apm"]["requirements"] == ["R8"]


def test_citing_a_requirement_that_the_other_side_removed_is_a_conflict():
    listed = [{"id": "R1", "title": "Log in", "firstWording": "42882135"}]
    citing = plan(known("1", apm={"requirements": ["R1"]}), requirements=listed)
    _, theirs, kinds = merge(plan(known("1"), requirements=listed), plan(known("1")), citing)
    assert (theirs["metadata"]["apm"]["requirements"], kinds) == (listed, ["removed"])


def linked(title, status, synced_title, synced_status):
    baselines = {"title": synced_title, "status": synced_status}
    link = {"itemId": "i", "baselines": {name: {"local": each, "remote": each} for name, each in baselines.items()}}
    return plan(known("1", title=title, status=status, apm={"plane": link}))


def synced(stored):
    [only] = stored["tasks"]
    baselines = only["apm"]["plane"]["baselines"]
    return only["title"], only["status"], baselines["title"]["local"], baselines["status"]["local"]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (("B", "pending", "B", "pending"), ("A", "done", "A", "done"), [("B", "done", "B", "done")] * 2),
        (("B", "pending", "A", "pending"), ("C", "pending", "C", "pending"), None),
        (("B", "pending", "B", "pending"), ("C", "pending", "C", "pending"), [("C", "pending", "C", "pending")] * 2),
    ],
)
def test_a_plane_baseline_stays_with_its_field(ours, theirs, expected):
    as_ours, as_theirs, kinds = merge(linked("A", "pending", "A", "pending"), linked(*ours), linked(*theirs))
    assert [synced(as_ours), synced(as_theirs)] == (expected or [ours, theirs])
    assert kinds == ([] if expected else ["field"])


def test_a_plan_that_both_sides_began_keeps_our_line_ends():
    content, _ = merge_files(b"", plan(known("1")).replace(b"\n", b"\r\n"), plan(known("1", uid="other")))
    assert [each["id"] for each in json.loads(content)["tasks"]] == ["1", "2"]
    assert content.count(b"\n") == content.count(b"\r\n")
