"""What a sync carries each way, and what it leaves alone."""

import json

import pytest

from tests.support.mcp_client import task, warning_codes
from tests.support.plane.syncing import claim_without_plane, codes, done, is_linked, is_quiet
from tests.support.plane.wire import drop_request

RICH = (
    "<h2>Steps</h2><p>Open the <strong>billing</strong> page</p><p>Old line</p>"
    '<image-component src="7b1d5f0e-3c1a-4d5e-9f00-0123456789ab" width="35%"></image-component>'
    "<table><tbody><tr><td><p>a</p></td><td><p><em>b</em></p></td></tr></tbody></table>"
)


def family():
    subtasks = [task("2.1"), task("2.2", "2.1", status="done")]
    return [
        task(1, 3, description="Use <b> & co.\n\n- one\n- two", priority="high"),
        task(2, 1, status="in-progress", subtasks=subtasks),
        task(3, priority="low", status="deferred"),
    ]


def test_preview_says_what_apply_does_and_writes_nothing(synced, wire):
    synced.write_plan(*family())
    before = synced.plan_file.read_bytes()
    preview = synced.sync("preview")
    assert (wire.writes, synced.plan_file.read_bytes(), preview["applied"]) == ([], before, False)

    wire.reset()
    applied = synced.sync()
    assert done(applied["toPlane"]) == done(preview["toPlane"])
    assert [action for _, action in done(applied["toPlane"])].count("relate") == 3
    assert len(wire.writes) == 8
    assert preview["estimate"] == {"requests": 15, "waitSeconds": 0}  # the writes, two lists, and 5 items' blockers


def test_tasks_become_items_with_children_and_blockers(synced):
    synced.start(*family())
    synced.assert_one_item_each()
    first = synced.item(1)
    assert (first["name"], first["priority"], first["external_source"]) == ("Task 1", "high", "agentpm")
    assert "Use &lt;b&gt; &amp; co." in first["description_html"]
    assert "<ul><li><p>one</p></li>" in first["description_html"]
    assert [synced.state(each) for each in (1, 2, "2.2", 3)] == ["Todo", "In Progress", "Done", "Backlog"]
    assert synced.item("2.1")["parent"] == synced.item("2.2")["parent"] == synced.item(2)["id"]
    assert [synced.blockers(each) for each in (1, 2, "2.2", 3)] == [["3"], ["1"], ["2.1"], []]
    context = json.dumps(synced.data("apm_work", "context", id=1)["context"])
    assert f"/browse/{first['key']}/" in context


def test_a_second_apply_writes_to_neither_side(synced, wire):
    synced.start(*family())
    before = synced.plan_file.read_bytes()
    wire.reset()
    assert is_quiet(synced.sync())
    assert (wire.writes, synced.plan_file.read_bytes()) == ([], before)


def test_id_narrows_a_sync_and_the_rest_follows_later(synced):
    synced.write_plan(*family())
    synced.sync(id="2.2,1")
    assert [name for name, each in synced.stored_tasks().items() if is_linked(each)] == ["1", "2.2"]
    synced.edit_item(1, name="Renamed")
    assert synced.sync(id=2)["fromPlane"] == []
    assert synced.item("2.2")["parent"] == synced.item(2)["id"]
    assert synced.blockers("2.2") == ["2.1"]
    assert done(synced.sync()["fromPlane"]) == [("1", "update", "title")]
    assert synced.blockers(1) == ["3"]


def test_edits_to_different_fields_cross_and_only_those_are_sent(synced, wire):
    synced.start(task(1, description="Old"))
    synced.edit(1, title="From the plan")
    synced.edit_item(1, description_html="<p>From <em>Plane</em></p>", state="Done", priority="low")
    preview = synced.sync("preview")
    wire.reset()
    applied = synced.sync()
    assert (applied["toPlane"], applied["fromPlane"]) == (preview["toPlane"], preview["fromPlane"])
    got = synced.get(1)
    assert (got["description"], got["status"], got["priority"]) == ("From Plane", "done", "low")
    read, write = wire.requests[wire.requests.index(wire.writes[0]) - 1 :][:2]
    assert (read.method, read.path) == ("GET", write.path)
    assert [request.body for request in wire.writes] == [{"name": "From the plan"}]


def test_an_edit_made_after_the_list_is_not_overwritten(synced, wire):
    synced.start(task(1))
    item = synced.item(1)
    synced.edit(1, title="Ours")

    def then_edit(request, serve):
        response = serve(request)
        synced.board.edit(item, name="Theirs")
        return response

    wire.reset()
    wire.inject(then_edit, lambda request: request.path.endswith("/work-items/"))
    [conflict] = synced.sync()["conflicts"]
    assert (conflict["plane"], wire.writes) == ("Theirs", [])


def test_an_agents_edit_during_a_sync_is_not_overwritten(synced, wire):
    synced.start(task(1))
    synced.edit_item(1, name="Theirs", priority="low")

    def after_an_edit(request, serve):
        synced.edit(1, title="Ours")
        return serve(request)

    wire.inject(after_an_edit)
    data = synced.sync()
    assert [(each["local"], each["plane"]) for each in data["conflicts"]] == [("Ours", "Theirs")]
    assert done(data["fromPlane"]) == [("1", "update", "priority")]


@pytest.mark.parametrize(("keep", "title"), [("local", "Ours"), ("plane", "Theirs")])
def test_a_conflict_keeps_both_values_until_it_is_resolved(synced, keep, title):
    synced.start(task(1))
    synced.edit(1, title="Ours", status="done", priority="low")
    synced.edit_item(1, name="Theirs", state="Cancelled", priority="low")
    key = synced.item(1)["key"]
    for _ in range(2):
        assert synced.sync()["conflicts"] == [
            {"id": "1", "key": key, "field": "title", "local": "Ours", "plane": "Theirs"},
            {"id": "1", "key": key, "field": "status", "local": "done", "plane": "Cancelled"},
        ]
    assert (synced.get(1)["title"], synced.item(1)["name"]) == ("Ours", "Theirs")

    resolved = synced.sync("resolve", key=key.lower(), keep=keep, field="title")
    assert resolved["task"]["title"] == synced.item(1)["name"] == title
    assert [conflict["field"] for conflict in resolved["conflicts"]] == ["status"]
    synced.sync("resolve", id=1, keep="plane")
    assert synced.get(1)["status"] == "cancelled"
    assert is_quiet(synced.sync())


def test_what_the_plan_cannot_express_survives_a_round_trip(synced):
    synced.start(task(1))
    testing = synced.board.add_state("Testing", "started")
    synced.edit_item(1, priority="urgent", state=testing, description_html=RICH)
    rich = synced.item(1)["description_html"]
    synced.sync()
    assert (synced.get(1)["priority"], synced.get(1)["status"]) == ("high", "in-progress")

    synced.edit(1, title="Renamed", status="review")
    assert done(synced.sync()["toPlane"]) == [("1", "update", "title")]
    item = synced.item(1)
    assert (item["priority"], item["state"], item["description_html"]) == ("urgent", testing, rich)
    assert synced.get(1)["status"] == "review"


def test_editing_one_line_leaves_the_other_blocks_rich(synced):
    synced.start(task(1))
    synced.edit_item(1, description_html=RICH)
    rich = synced.item(1)["description_html"]
    synced.sync()
    synced.edit(1, description=synced.get(1)["description"].replace("Old line", "New <line>"))
    synced.sync()
    assert synced.item(1)["description_html"] == rich.replace("Old line", "New &lt;line&gt;")
    synced.edit(1, description=synced.get(1)["description"].replace("page", "page & pay"))
    assert synced.sync()["warnings"] == []
    assert "<strong>billing</strong> page &amp; pay" in synced.item(1)["description_html"]
    assert is_quiet(synced.sync())
    synced.edit(1, description="All new")
    assert codes(synced.sync("preview")) == ["DESCRIPTION_KEPT"]


def test_a_mention_is_named_in_the_plan_and_stays_a_mention(synced, team):
    mention = f'<mention-component entity_identifier="{team.me["id"]}" entity_name="user_mention"></mention-component>'
    synced.start(task(1))
    synced.edit_item(1, description_html=f"<p>Ask {mention}</p>")
    synced.sync()
    assert synced.get(1)["description"] == f"Ask @{team.me['display_name']}"
    synced.edit(1, description=synced.get(1)["description"] + "\nDone.")
    synced.sync()
    assert team.me["id"] in synced.item(1)["description_html"]


def test_fifty_round_trips_leave_descriptions_unchanged(synced):
    ours = "  Indented <tag> & “quotes”  \r\n\n\n**bold**\xa0and `code`\n\n1. one\n2. two\n[image 1]\n"
    synced.start(task(1, description=ours, title="Long\n" + "x" * 300), task(2))
    synced.edit_item(2, description_html=RICH)
    synced.sync()

    def descriptions():
        return [(synced.get(each)["description"], synced.item(each)["description_html"]) for each in (1, 2)]

    before = descriptions()
    for trip in range(50):
        synced.edit(trip % 2 + 1, priority=("low", "high")[trip // 2 % 2])
        assert done(synced.sync()["toPlane"]) == [(str(trip % 2 + 1), "update", "priority")]
    assert descriptions() == before
    assert (before[0][0], len(synced.get(1)["title"]), len(synced.item(1)["name"])) == (ours, 305, 255)


def test_a_completion_report_is_posted_once(synced, agent):
    synced.start(task(1))
    report = {"text": "Added **retries** <script>x</script>", "commit": "abc123", "evidence": "12 passed"}
    agent.call("apm_work", "complete", id=1, claimId=claim_without_plane(agent, 1), **report)
    unsynced = synced.plan_file.read_bytes()
    assert done(synced.sync()["toPlane"]) == [("1", "update", "status"), ("1", "comment")]
    assert is_quiet(synced.sync())
    synced.plan_file.write_bytes(unsynced)  # as another clone has it
    assert is_quiet(synced.sync())
    [comment] = synced.board.comments(synced.item(1))
    for part in ("Completed by builder", "<strong>retries</strong> &lt;script&gt;", "abc123", "12 passed"):
        assert part in comment


def test_a_persons_change_of_state_ends_a_claim(synced):
    synced.start(task(1))
    claim = synced.claim(1)
    synced.sync()
    synced.edit_item(1, state="Cancelled")
    assert codes(synced.sync("preview")) == codes(synced.sync()) == ["CLAIM_ENDED"]
    error = synced.error("apm_work", "complete", id=1, claimId=claim, text="Done")
    assert (error["code"], error["details"]["status"]) == ("CLAIM_LOST", "cancelled")


def test_a_parked_task_waits_in_the_backlog_until_a_person_moves_it(synced):
    synced.start(task(1))
    synced.call("apm_work", "ask", id=1, claimId=synced.claim(1), text="Which port?")
    assert synced.state(1) == "Backlog"
    assert is_quiet(synced.sync())
    assert [item["kind"] for item in synced.data("apm_work", "inbox")["items"]] == ["question"]
    synced.edit_item(1, state="Todo")
    synced.sync()
    assert "Which port?" in synced.data("apm_work", "claim", agent="bo")["context"]


def test_a_state_named_for_review_is_used_for_it(synced):
    synced.board.add_state("In Review", "started")
    synced.start(task(1, status="review"), task(2, status="in-progress"))
    assert (synced.state(1), synced.state(2)) == ("In Review", "In Progress")
    synced.edit_item(2, state="In Review")
    synced.sync()
    assert synced.get(2)["status"] == "review"


def test_a_move_never_makes_an_item_its_own_ancestor(synced):
    synced.start(task(1), task(2), task(3))
    synced.edit_item(2, parent=synced.item(3)["id"])
    synced.edit_item(3, parent=synced.item(1)["id"])
    synced.call("apm_task_modify", "add_subtask", id=2, taskId=1)
    synced.edit("2.1", title="Moved")
    data = synced.sync()
    assert (done(data["toPlane"]), codes(data)) == ([("2.1", "update", "title")], ["CYCLE_IN_PLANE"])
    assert synced.item("2.1")["parent"] is None
    synced.edit_item(2, parent=None)
    assert done(synced.sync()["toPlane"]) == [("2.1", "update", "parent")]


def test_a_parent_and_its_subtask_change_places_in_one_sync(synced):
    synced.start(task(1, subtasks=[task("1.1")]))
    synced.call("apm_task_modify", "remove_subtask", id="1.1", convert=True)
    synced.call("apm_task_modify", "add_subtask", id=2, taskId=1)
    assert codes(synced.sync("preview")) == codes(synced.sync()) == []
    assert (synced.item(2)["parent"], synced.item("2.1")["parent"]) == (None, synced.item(2)["id"])


def test_a_moved_task_moves_in_plane_and_a_moved_item_stays_where_people_put_it(synced):
    synced.start(task(1, subtasks=[task("1.1")]), task(2))
    synced.edit_item(2, parent=synced.item(1)["id"])
    synced.call("apm_task_modify", "remove_subtask", id="1.1", convert=True)
    data = synced.sync()
    assert (done(data["toPlane"]), data["fromPlane"]) == ([("3", "update", "parent")], [])
    assert (synced.item(3)["parent"], synced.item(2)["parent"]) == (None, synced.item(1)["id"])


def test_nothing_is_deleted_on_either_side(synced, wire):
    synced.start(task(1), task(2), task(3, 1, 2), task(4))
    archived, deleted, orphan = synced.item(1), synced.item(2), synced.item(4)
    synced.board.archive(archived)
    synced.board.delete(deleted)
    synced.edit_item(3)
    synced.edit(1, title="Not for an archived item")
    synced.call("apm_task_modify", "delete", id=4)
    wire.reset()
    data = synced.sync()
    assert codes(data) == ["ITEM_GONE"] * 2
    for warning, named in zip(
        data["warnings"], (f"{archived['key']} (task 1)", f"{deleted['key']} (task 2)"), strict=True
    ):
        assert named in warning["message"]
    assert (wire.writes, synced.get(3)["dependencies"]) == ([], ["1", "2"])
    assert synced.board.read(orphan)["name"] == "Task 4"

    synced.board.edit(archived, archived_at=None)
    synced.sync("unlink", id=2)
    assert done(synced.sync(id="1,2,3")["toPlane"]) == [("1", "update", "title"), ("2", "create"), ("3", "relate")]


def test_a_sync_that_starts_again_or_fails_still_says_what_it_did(synced, wire):
    synced.start(task(1), task(2))

    synced.edit_item(1, description_html=RICH)
    synced.sync()

    def after_an_edit(request, serve):
        synced.edit(2, title="Ours")
        return serve(request)

    synced.edit(1, description="All new")
    synced.edit_item(2, name="Theirs")
    wire.inject(after_an_edit, lambda request: request.is_write)
    data = synced.sync()
    assert (codes(data), done(data["toPlane"])) == (["DESCRIPTION_KEPT"], [("1", "comment")])
    assert [conflict["local"] for conflict in data["conflicts"]] == ["Ours"]

    synced.edit(1, description="Newer")
    synced.edit(2, priority="low")
    wire.inject(drop_request, lambda request: request.is_write, at=2)
    error = synced.error("plane_sync", "apply")
    assert (warning_codes(error["details"]), "DESCRIPTION_KEPT" in error["message"]) == (["DESCRIPTION_KEPT"], True)
