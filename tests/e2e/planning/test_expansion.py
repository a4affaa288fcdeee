import threading

import pytest

from tests.e2e.planning.steps import MODIFY, is_valid, titles, warned
from tests.support.mcp_client import task
from tests.support.model_server import Status, refusing, sensible, subtask


def test_expand_makes_three_ordered_subtasks(claude, model):
    claude.write_plan(task("1", details="Use the queue"), task("2"))
    made = claude.data(MODIFY, "expand", id="1", prompt="Mind the retries")["task"]
    edges = [(part["id"], part["dependencies"]) for part in made["subtasks"]]
    assert edges == [("1.1", []), ("1.2", ["1.1"]), ("1.3", ["1.2"])]
    assert made == claude.get("1")
    [asked] = model.asked
    assert ("Use the queue" in asked.section("task"), asked.section("request")) == (True, "Mind the retries")


def test_force_is_needed_and_keeps_what_is_started(claude):
    parts = [task("1.1", status="done"), task("1.2", status="in-progress"), task("1.3")]
    claude.write_plan(task("1", subtasks=parts), task("2", "1.3"))
    assert claude.error(MODIFY, "expand", id="1")["code"] == "CONFIRMATION_REQUIRED"
    reply = claude.call(MODIFY, "expand", id="1", force=True, num=2)
    assert titles(reply["data"]["task"]["subtasks"]) == ["Task 1.1", "Task 1.2", "Build s1", "Build s2"]
    assert (claude.get("2")["dependencies"], warned(reply, "DEPENDENCIES_REMOVED")) == (["1"], "")
    again = claude.data(MODIFY, "expand", id="1", force=True, num=2)["task"]
    assert [part["id"] for part in again["subtasks"]] == ["1.1", "1.2", "1.6", "1.7"]
    assert is_valid(claude)


@pytest.mark.parametrize(
    ("task_id", "code"), [("9", "TASK_NOT_FOUND"), ("1.1", "INVALID_ARGUMENT"), ("2", "INVALID_ARGUMENT")]
)
def test_what_cannot_be_expanded_costs_no_call(claude, model, task_id, code):
    claude.write_plan(task("1", subtasks=[task("1.1")]), task("2", status="done"))
    assert claude.error(MODIFY, "expand", id=task_id)["code"] == code
    assert model.asked == []


def test_extra_subtasks_are_folded_in_and_none_is_invented(claude, model):
    claude.write_plan(task("1"), task("2"))
    model.script = [{"subtasks": [subtask("a"), subtask("b"), subtask("c")]}, {"subtasks": [subtask("a")]}]
    many, few = (claude.call(MODIFY, "expand", id=name, num=2) for name in "12")
    assert "Then: Build c" in many["data"]["task"]["subtasks"][1]["details"]
    assert [len(reply["data"]["task"]["subtasks"]) for reply in (many, few)] == [2, 1]
    assert all("not 2" in warned(reply, "PLAN_REPAIRED") for reply in (many, few))


def test_expand_all_asks_ten_at_a_time_and_reports_progress(claude, model):
    skipped = [task("31", status="done"), task("32", status="in-progress"), task("33", subtasks=[task("33.1")])]
    claude.write_plan(*(task(str(n)) for n in range(1, 21)), *skipped)
    together = threading.Barrier(10, timeout=60)
    model.usual = lambda asked: (together.wait(), sensible(asked))[1]
    progress = []

    async def on_progress(percent, _total, _message):
        progress.append(percent)

    data = claude.data(MODIFY, "expand_all", num=2, on_progress=on_progress)
    assert [made["id"] for made in data["expandedTasks"]] == [str(n) for n in range(1, 21)]
    assert (model.most_busy, data["usage"]["outputTokens"]) == (10, 20 * 45)
    assert len(progress) > 3
    assert progress == sorted(set(progress))
    assert claude.data(MODIFY, "expand_all")["expandedTasks"] == []


def test_one_failure_does_not_lose_the_others(claude, model):
    claude.write_plan(task("1"), task("2"), task("3"))
    model.usual = refusing("2")
    data = claude.data(MODIFY, "expand_all")
    assert [made["id"] for made in data["expandedTasks"]] == ["1", "3"]
    assert [(failed["id"], failed["code"]) for failed in data["failedTasks"]] == [("2", "MODEL_FAILED")]
    assert claude.get("2")["subtasks"] == []
    model.reset()
    assert [made["id"] for made in claude.data(MODIFY, "expand_all")["expandedTasks"]] == ["2"]


def test_a_bad_key_is_not_tried_for_every_task(claude, model):
    claude.write_plan(*(task(str(n)) for n in range(1, 21)))
    model.usual = Status(401, "authentication_error")
    assert claude.error(MODIFY, "expand_all")["details"]["reason"] == "BAD_KEY"
    assert len(model.asked) <= 10


@pytest.mark.parametrize("action", ["expand", "update"])
def test_a_task_edited_while_the_model_thinks_is_not_overwritten(claude, model, action):
    claude.write_plan(task("1", details="Old"))
    model.script = [lambda asked: (claude.call(MODIFY, "update", id="1", details="Mine"), sensible(asked))[1]]
    assert claude.error(MODIFY, action, id="1", prompt="More")["code"] == "CONFLICT"
    assert (claude.get("1")["details"], claude.get("1")["subtasks"]) == ("Mine", [])
    claude.call(MODIFY, action, id="1", prompt="More")
    assert "Mine" in model.asked[1].section("task")


def test_a_subtask_started_while_the_model_thinks_is_not_replaced(claude, model):
    claude.write_plan(task("1", subtasks=[task("1.1")]))
    model.script = [lambda asked: (claude.set_status("1.1", "in-progress"), sensible(asked))[1]]
    assert claude.error(MODIFY, "expand", id="1", force=True)["code"] == "CONFLICT"
    assert titles(claude.get("1")["subtasks"]) == ["Task 1.1"]


def test_a_subtask_noted_on_while_the_model_thinks_is_not_replaced(claude, model):
    claude.write_plan(task("1", subtasks=[task("1.1")]))
    model.script = [lambda asked: (claude.call("apm_work", "note", id="1.1", text="A lead"), sensible(asked))[1]]
    assert claude.error(MODIFY, "expand", id="1", force=True)["code"] == "CONFLICT"
    assert titles(claude.data(MODIFY, "expand", id="1", force=True, num=1)["task"]["subtasks"]) == [
        "Task 1.1",
        "Build s1",
    ]


def test_progress_on_the_task_does_not_get_in_the_way(claude, model):
    claude.write_plan(task("1"))
    model.script = [lambda asked: (claude.set_status("1", "in-progress"), sensible(asked))[1]]
    updated = claude.data(MODIFY, "update", id="1", prompt="Use queues")
    assert (updated["task"]["status"], updated["task"]["details"]) == ("in-progress", "Now: Use queues")
    assert (updated["task"]["title"], updated["changedFields"]) == ("Task 1", ["details"])


def test_update_sets_fields_before_it_takes_up_the_prompt(claude, model):
    claude.write_plan(task("1", subtasks=[task("1.1", description="Kept")]))
    updated = claude.data(MODIFY, "update", id="1.1", title="Renamed", description="", prompt="Use queues")["task"]
    assert (updated["title"], updated["description"], updated["details"]) == ("Renamed", "Kept", "Now: Use queues")
    assert "Renamed" in model.asked[0].section("task")


def test_fields_and_a_prompt_are_one_change(claude, model):
    claude.create("Old")
    seen = []
    model.script = [lambda asked: (seen.append(claude.get("1")["title"]), sensible(asked))[1]]
    updated = claude.data(MODIFY, "update", id="1", title="New", priority="low", prompt="Use queues")
    assert (seen, sorted(updated["changedFields"])) == (["Old"], ["details", "priority", "title"])
    claude.call("apm_plan", "undo")
    assert [claude.get("1")[name] for name in ("title", "priority", "details")] == ["Old", "medium", ""]


def test_fields_are_not_set_if_the_model_fails(claude, model):
    claude.write_plan(task("1"))
    before = claude.plan_file.read_bytes()
    model.usual = Status(401)
    assert claude.error(MODIFY, "update", id="1", title="New", prompt="Use queues")["code"] == "MODEL_FAILED"
    assert claude.plan_file.read_bytes() == before


@pytest.mark.parametrize("action", ["expand", "update"])
def test_research_reaches_the_model_and_its_sources_are_kept(claude, model, action):
    claude.write_plan(task("1"))
    data = claude.data(MODIFY, action, id="1", prompt="Which version?", research=True)
    urls = ["https://docs.example.org/guide", "https://docs.example.org/faq"]
    assert [source["url"] for source in data["research"]["sources"]] == urls
    assert all(url in claude.get("1")["details"] for url in urls)
    assert (model.asked[0].path, model.asked[0].body["tools"]) == ("/v1/responses", [{"type": "web_search"}])
    assert "Version 9 is current" in model.asked[1].section("research")
    assert data["usage"]["inputTokens"] == 150


def test_research_only_changes_nothing(claude, model):
    claude.write_plan(task("1"))
    before = claude.plan_file.read_bytes()
    data = claude.data(MODIFY, "update", id="1", prompt="Which version?", researchOnly=True, title="Ignored")
    assert data["research"]["findings"] == "Version 9 is current [1]."
    assert (model.shapes(), claude.plan_file.read_bytes()) == (["Research"], before)


def large_plan(*last):
    """More than a call about one task reads."""
    return [*(task(str(n), details="word " * 4000) for n in range(1, 21)), *last]


def test_in_a_large_plan_edges_that_leave_the_task_are_checked_against_all_of_it(claude, model):
    claude.write_plan(*large_plan(task("21"), task("22", "21"), task("23", "22")))
    model.script = [{"subtasks": [subtask("a", "20", "23"), subtask("b", "a")]}]
    reply = claude.call(MODIFY, "expand", id="21", num=2)
    assert [part["dependencies"] for part in reply["data"]["task"]["subtasks"]] == [["20"], ["21.1"]]
    assert "closes the cycle" in warned(reply, "PLAN_REPAIRED")
    assert model.asked[0].section("plan").endswith("more are not shown)")
    claude.call("apm_dependencies", "add", id="19", dependsOn="21.2")
    claude.call(MODIFY, "expand", id="21", force=True)
    assert claude.get("19")["dependencies"] == ["21"]


def test_in_a_large_plan_an_edit_made_meanwhile_stays(claude, model):
    claude.write_plan(*large_plan(task("21", subtasks=[task("21.1")])))
    model.script = [lambda asked: (claude.call(MODIFY, "update", id="21", details="Mine"), sensible(asked))[1]]
    assert claude.error(MODIFY, "expand", id="21", force=True)["code"] == "CONFLICT"


def test_in_a_large_plan_an_id_must_name_one_task(agent):
    agent.write_plan(*large_plan(task("21")))
    assert agent.error(MODIFY, "expand", id="22")["code"] == "TASK_NOT_FOUND"
    assert "not in the plan" in agent.error("apm_plan", "submit", tasks=[{"id": "22", "title": "New"}])["message"]
    agent.write_plan(*large_plan(task("21"), task("21", title="Again")))
    assert agent.error(MODIFY, "expand", id="21")["code"] == "AMBIGUOUS_ID"


def renumbering(agent, *newcomers):
    """A model that answers after the last task has become 30, as it may in a merge."""

    def answer(asked):
        *others, last = agent.stored()["tasks"]
        parts = [part | {"id": f"30.{n}"} for n, part in enumerate(last.get("subtasks", ()), 1)]
        agent.write_plan(*others, *newcomers, last | {"id": "30", "subtasks": parts})
        return sensible(asked)

    return answer


def test_in_a_large_plan_a_task_that_is_renumbered_meanwhile_is_still_split(claude, model):
    claude.write_plan(*large_plan())
    model.script = [renumbering(claude)]
    made = claude.data(MODIFY, "expand", id=claude.create())["task"]
    assert [part["id"] for part in made["subtasks"]] == ["30.1", "30.2", "30.3"]


def test_in_a_large_plan_subtasks_are_not_lost_when_another_task_takes_the_id(claude, model):
    claude.write_plan(*large_plan())
    claude.call(MODIFY, "add_subtask", id=claude.create(), title="Old")
    model.script = [renumbering(claude, task("21"))]
    assert claude.error(MODIFY, "expand", id="21", force=True)["code"] == "CONFLICT"
    assert (titles(claude.get("30")["subtasks"]), claude.get("21")["subtasks"]) == (["Old"], [])


def test_in_a_large_plan_the_model_sees_the_work_ahead(claude, model):
    claude.write_plan(*(old | {"status": "done"} for old in large_plan()), task("21"), task("22"))
    claude.call(MODIFY, "expand", id="21")
    lines = model.asked[0].section("plan").splitlines()
    assert [line.partition(":")[0] for line in lines[:3]] == ["Task 21", "Task 22", "Task 1"]
    assert lines[-1] == f"({22 - len(lines[:-1])} more are not shown)"


def test_a_kept_sibling_waits_for_the_new_subtasks_and_no_cycle_is_made(claude):
    parts = [task("1.1"), task("1.2", "1.1", status="in-progress"), task("1.3", "2", status="in-progress")]
    claude.write_plan(task("1", subtasks=parts), task("2", "1.1"))
    reply = claude.call(MODIFY, "expand", id="1", force=True, num=2)
    assert (claude.get("1.2")["dependencies"], claude.get("2")["dependencies"]) == (["1.4", "1.5"], [])
    assert warned(reply, "DEPENDENCIES_REMOVED").endswith(": 2.")
    assert is_valid(claude)
