"""Labels, files, epics and subtasks, and the lists that filter by them."""

import pytest

from apm_task.domain.work.filters import TaskFilter
from tests.support.mcp_client import task
from tests.support.working import claimed

MODIFY = "apm_task_modify"


def listed(agent, /, **filters):
    return [each["id"] for each in agent.data("apm_task", "get_all", **filters)["tasks"]]


def finish(agent, name):
    agent.call("apm_work", "complete", id=name, force=True, text="Done")


def test_filters_combine_and_find_subtasks(agent):
    parts = [task("2.1", labels=["ui"]), task("2.2", "2.1", labels=["ui"])]
    agent.write_plan(
        task("1", labels=["API", "ui"]),
        task("2", type="epic", labels=["web"], subtasks=parts),
        task("3", "1", status="deferred"),
        task("4", status="done"),
    )
    assert listed(agent, labels=["ui"]) == ["1", "2.1", "2.2"]
    assert listed(agent, labels="ui,api") == ["1"]
    assert listed(agent, labels="web,ui", ready=True) == ["2.1"]
    assert listed(agent, status="done,deferred") == listed(agent, status=["deferred", "done"]) == ["3", "4"]
    assert "one of" in agent.error("apm_task", "get_all", status="done,lost")["message"]
    assert claimed(agent, labels=["web"]) == "2.1"
    assert (listed(agent, agent="Ana"), listed(agent, ready=True)) == (["2.1"], ["1"])


def test_pages_go_on_from_a_subtask(agent):
    agent.write_plan(task("1", type="epic", subtasks=[task("1.1"), task("1.2")]), task("2"))
    cursor = agent.data("apm_task", "get_all", ready=True, limit=1)["nextCursor"]
    assert listed(agent, ready=True, cursor=cursor) == ["1.2", "2"]


def test_pages_follow_the_plan_as_tasks_come_and_go(agent):
    agent.write_plan(*map(task, "1234"))
    cursor = agent.data("apm_task", "get_all", limit=1)["nextCursor"]
    assert listed(agent, cursor=cursor) == ["2", "3", "4"]
    agent.call(MODIFY, "create", title="Later")
    assert listed(agent, cursor=cursor) == ["2", "3", "4", "5"]
    agent.call(MODIFY, "delete", id="3")
    assert listed(agent, cursor=cursor) == ["2", "4", "5"]
    agent.call("apm_plan", "undo")
    assert listed(agent, cursor=cursor) == ["2", "3", "4", "5"]


@pytest.mark.parametrize("wanted", [{"status": "pending"}, {"labels": "ui"}, {"ready": True}])
def test_the_pages_of_a_filtered_list_search_the_plan_once(agent, monkeypatch, wanted):
    agent.write_plan(*(task(str(number), labels=["ui"]) for number in range(1, 21)))
    tried, matches = [], TaskFilter.matches
    monkeypatch.setattr(TaskFilter, "matches", lambda *asked: tried.append(asked) or matches(*asked))
    pages = [agent.data("apm_task", "get_all", limit=2, **wanted)]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(agent.data("apm_task", "get_all", limit=2, cursor=cursor, **wanted))
    assert [each["id"] for page in pages for each in page["tasks"]] == [str(number) for number in range(1, 21)]
    assert len(tried) == 20


def test_a_list_that_is_asked_for_again_follows_edits_claims_and_time(agent, clock):
    agent.write_plan(*map(task, "123"))
    assert listed(agent, ready=True) == ["1", "2", "3"]
    assert claimed(agent, leaseSeconds=60) == "1"
    assert listed(agent, ready=True) == ["2", "3"]
    clock.advance(61)
    assert listed(agent, ready=True) == ["1", "2", "3"]
    assert listed(agent, agent="bo") == []
    assert claimed(agent, "bo") == "1"
    assert listed(agent, agent="bo") == ["1"]
    agent.call(MODIFY, "update", id="1", title="Reworded")
    assert agent.data("apm_task", "get_all", agent="bo")["tasks"][0]["title"] == "Reworded"


def test_a_label_that_nothing_has_says_so(agent):
    agent.write_plan(task("1"))
    assert agent.data("apm_work", "claim", agent="ana", labels=["ui"])["waitingOn"]["reason"] == "NO_MATCH"


def test_claim_keeps_off_files_in_use_and_next_says_so(agent):
    files = ["src/**"], ["src/a.py"], ["docs"]
    agent.write_plan(*(task(str(number), files=globs) for number, globs in enumerate(files, 1)))
    assert "claimWouldTake" not in agent.data("apm_task", "get_next")
    assert claimed(agent) == "1"
    reply = agent.call("apm_task", "get_next")
    assert (reply["data"]["nextTask"]["id"], reply["data"]["claimWouldTake"]["id"]) == ("2", "3")
    assert "would take task 3" in reply["message"]
    assert claimed(agent, "bo") == "3"
    last = agent.call("apm_work", "claim", agent="cy")
    assert (last["data"]["task"]["id"], [each["code"] for each in last["warnings"]]) == ("2", ["FILES_OVERLAP"])


def test_an_epic_goes_out_in_parts_and_is_done_with_them(agent):
    parts = [task("1.1"), task("1.2"), task("1.3", "1.1")]
    agent.write_plan(task("1", type="epic", subtasks=parts), task("2", "1"))
    assert [claimed(agent, name) for name in "abc"] == ["1.1", "1.2", None]
    finish(agent, "1.1")
    assert claimed(agent, "c", id="1") == "1.3"
    finish(agent, "1.2")
    assert agent.get("1")["status"] == "in-progress"
    finish(agent, "1.3")
    assert (agent.get("1")["status"], claimed(agent, "d")) == ("done", "2")


def test_any_subtask_can_be_claimed_by_id(agent):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2")]))
    assert [claimed(agent, "a", id="1.2"), claimed(agent, "b"), claimed(agent, "b", id="1.1")] == ["1.2", None, "1.1"]
    assert agent.error("apm_work", "claim", agent="c", id="1.2")["code"] == "TASK_CLAIMED"


def test_discovered_from_names_a_task_and_follows_it(agent):
    agent.write_plan(task("1", subtasks=[task("1.1")]))
    assert agent.error(MODIFY, "create", title="Bug", discoveredFrom="9")["code"] == "TASK_NOT_FOUND"
    agent.call(MODIFY, "create", title="Bug", type="bug", discoveredFrom="1.1")
    agent.call(MODIFY, "remove_subtask", id="1.1", convert=True)
    assert (agent.get("2")["discoveredFrom"], agent.get("2")["dependencies"]) == ("3", [])
    agent.call(MODIFY, "create", title="Another", discoveredFrom="3")
    agent.call(MODIFY, "delete", id="2")
    agent.call(MODIFY, "add_subtask", id="1", taskId="3")
    assert agent.get("4")["discoveredFrom"] == "1.2"


def test_discovered_work_is_told_where_it_came_from(agent):
    agent.write_plan(task("1", title="Export"), task("2", discoveredFrom="1"))
    agent.call("apm_work", "complete", id="1", force=True, text="Commas are not quoted")
    source = agent.data("apm_work", "context", id="2")["context"].partition("## Found during this work")[2]
    assert "`Export` (done)" in source
    assert "Commas are not quoted" in source


def test_a_subtask_is_shown_with_its_parent(agent):
    agent.write_plan(task("1", labels=["web"], subtasks=[task("1.1")]))
    assert agent.data("apm_task", "get_single", id="1.1")["parent"] == {"id": "1", "title": "Task 1", "labels": ["web"]}
