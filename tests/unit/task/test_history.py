from tests.support.mcp_client import task, warning_codes

MODIFY = "apm_task_modify"


def test_history_says_who_did_what_even_to_a_deleted_task(agent):
    agent.create("First")
    agent.create("Second")
    agent.call("apm_work", "claim", agent="ana")
    agent.call(MODIFY, "delete", id="2")
    changes = agent.history()
    assert [each["summary"] for each in changes] == [
        'removed 2 "Second"',
        "1: pending → in-progress",
        'added 2 "Second"',
        'added 1 "First"',
    ]
    assert (changes[1]["actor"], changes[1]["action"]) == ("ana", "claim")
    assert changes[0]["at"] >= changes[-1]["at"]
    assert [each["changeId"] for each in agent.history(id="2")] == [4, 2]
    assert agent.error("apm_plan", "history", id="9")["code"] == "TASK_NOT_FOUND"


def test_history_comes_in_pages(agent):
    for _ in range(52):
        agent.create()
    first = agent.data("apm_plan", "history")
    changes = first["changes"] + agent.history(cursor=first["nextCursor"])
    assert [each["changeId"] for each in changes] == list(range(52, 0, -1))


def test_repeated_undo_walks_back_and_an_undo_can_be_undone(agent):
    agent.create("a")
    for title in "bc":
        agent.call(MODIFY, "update", id="1", title=title)
    agent.undo()
    redo = agent.undo()["undoneBy"]
    assert agent.get("1")["title"] == "a"
    assert agent.error("apm_plan", "undo", changeId=2)["code"] == "CONFLICT"
    agent.undo(changeId=redo)
    assert agent.get("1")["title"] == "b"
    assert [agent.undo()["changeId"], agent.undo()["changeId"]] == [2, 1]
    assert agent.error("apm_plan", "undo")["code"] == "CHANGE_NOT_FOUND"
    assert agent.create() == "2"


def test_undo_keeps_later_edits_of_other_fields(agent):
    agent.create("Old")
    agent.call(MODIFY, "update", id="1", title="New")
    agent.set_status("1", "done")
    agent.undo(changeId=2)
    assert (agent.get("1")["title"], agent.get("1")["status"]) == ("Old", "done")


def test_undo_takes_claims_back_with_the_plan(agent):
    agent.create()
    held = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agent.call("apm_work", "complete", id="1", claimId=held, text="Too soon")
    agent.undo()
    assert (agent.get("1")["claim"]["agent"], agent.get("1").get("notes")) == ("ana", None)
    agent.undo()
    assert (agent.get("1")["status"], agent.get("1").get("claim")) == ("pending", None)


def test_undoing_a_fix_brings_the_damage_back(agent):
    agent.write_plan(task("1", "2", "9"), task("2", "1"), task("3"), task("3", title="Twin"))
    before = agent.data("apm_task", "get_all")["tasks"]
    agent.call("apm_dependencies", "fix")
    agent.undo()
    assert agent.data("apm_task", "get_all")["tasks"] == before


def test_a_delete_names_its_change_so_that_undoing_it_spares_others_work(agent):
    agent.write_plan(task("1"), task("2"))
    change_id = agent.data(MODIFY, "delete", id="2")["changeId"]
    agent.set_status("1", "done")
    agent.undo(changeId=change_id)
    assert [each["status"] for each in agent.stored()["tasks"]] == ["done", "pending"]


def test_undo_refuses_to_make_a_cycle_with_a_later_edge(agent):
    agent.write_plan(task("1", "2"), task("2"))
    agent.call("apm_dependencies", "remove", id="1", dependsOn="2")
    agent.call("apm_dependencies", "add", id="2", dependsOn="1")
    assert agent.error("apm_plan", "undo", changeId=1)["code"] == "CONFLICT"


def test_undoing_a_completion_warns_of_work_that_began_on_it(agent):
    agent.write_plan(task("1"), task("2", "1"))
    agent.set_status("1", "done")
    agent.call("apm_work", "claim", agent="ana")
    assert warning_codes(agent.call("apm_plan", "undo", changeId=1)) == ["OPEN_PREREQUISITES"]


def test_history_says_what_kind_of_note_was_written(agent):
    agent.write_plan(task("1", status="review"))
    agent.call("apm_work", "note", id="1", text="Looking")
    agent.call("apm_work", "approve", id="1")
    agent.undo()
    assert [each["summary"] for each in agent.history()[:3]] == [
        "undid change 2: 1: done → review; 1: changed notes",
        "1: review → done; 1: approved",
        "1: added a note",
    ]
