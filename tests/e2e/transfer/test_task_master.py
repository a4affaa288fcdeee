import pytest

from tests.support.commands import agentpm, git
from tests.support.importing import TASKS, edges, imported, named, tagged
from tests.support.mcp_client import task, warning_codes


def test_a_project_carries_on_after_an_import(agent, save, nodes):
    first = task(1, status="completed", priority="critical", assignee="ana", complexity=7, details=None)
    subtasks = [task(1, status="todo", parentId="undefined"), task(2, 1, testStrategy="Run it", parentTaskId=2)]
    source = save(TASKS, tagged(master=[first, task("2", "1", subtasks=subtasks), task(3, 2, status="review")]))
    before = source.read_bytes()

    data = imported(agent)

    assert (data["imported"], data["warnings"]) == ({"tasks": 3, "subtasks": 2}, [])
    stored = nodes()
    assert (data["idMap"], data["idMapTruncated"]) == ({name: name for name in stored}, False)
    assert edges(stored) == {"2": ["1"], "2.2": ["2.1"], "3": ["2"]}
    assert [node["status"] for node in stored.values()] == ["done", "pending", "pending", "pending", "review"]
    kept = {"priority": "high", "originalPriority": "critical", "assignee": "ana", "complexity": 7, "details": ""}
    assert stored["1"].items() >= kept.items()
    assert stored["1"]["apm"]["complexity"] == 7
    assert stored["2.2"]["testStrategy"] == "Run it"
    assert "parentId" not in stored["2.1"]
    assert agent.stored()["metadata"]["taskmaster:master"] == {"metadata": {"description": "About master"}}
    assert agent.data("apm_task", "get_next")["nextTask"]["id"] == "2"
    assert agent.create() == "4"
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "tag", "code", "said"),
    [
        (tagged(master=[]), None, "PLAN_EMPTY", "no tasks"),
        ({"version": 1, "tags": tagged(master=[])}, None, "PLAN_EMPTY", "no tasks"),
        ({"tasks": [None]}, None, "PLAN_EMPTY", "no tasks"),
        (tagged(master=[], ui=named("U")), "master", "PLAN_EMPTY", "ui (1 task)"),
        (tagged(ui=named("U")), "api", "INVALID_ARGUMENT", "ui (1 task)"),
        (tagged(ui=named("U"), api=named("A", "B")), None, "INVALID_ARGUMENT", "api (2 tasks)"),
        ('{"master": {"tasks": [\n{"id": 1,', None, "PLAN_UNREADABLE", "line 2"),
        ('{\n<<<<<<< HEAD\n"a": 1\n=======\n>>>>>>> b\n}', None, "PLAN_UNREADABLE", "conflict markers"),
        ("", None, "PLAN_UNREADABLE", "empty"),
        ({"tasks": [7]}, None, "PLAN_UNREADABLE", "must be an object"),
        pytest.param({"tasks": [task(1, details="x" * (2 << 20))]}, None, "LIMIT_EXCEEDED", "task 1", id="long"),
    ],
)
def test_a_refused_import_says_why_and_makes_no_plan(agent, save, content, tag, code, said):
    save(TASKS, content)
    error = agent.error("apm_plan", "import", tag=tag)
    assert error["code"] == code
    assert said in error["message"]
    assert not agent.plan_file.exists()


def test_a_dry_run_answers_the_same_and_writes_nothing(agent, save, project):
    save(TASKS, tagged(master=[task(1), task(1, title="Twin")]))
    preview = imported(agent, dryRun=True)
    assert [path.name for path in project.iterdir()] == [".taskmaster"]
    assert imported(agent) == preview | {"dryRun": False}
    agent.call("apm_plan", "undo")
    assert agent.stored()["tasks"] == []


def test_the_command_finds_the_file_and_says_what_it_did(agent, save, project):
    assert "nothing to import" in agentpm("import", cwd=project, expect=3).stderr
    agent.create()
    save(TASKS, tagged(master=named("One", "Two"), ui=named("Three")))
    done = agentpm("import", cwd=project)
    assert done.stdout == "Imported 2 tasks and 0 subtasks from Task Master (master)\nNew ids: 1 → 3\n"
    assert "ui (1 task)" in done.stderr


def test_an_id_map_too_long_for_a_reply_is_cut_with_a_warning(agent, save, nodes):
    agent.create()
    save(TASKS, tagged(master=[task(1, subtasks=[task(number) for number in range(1, 4001)])]))
    reply = agent.call("apm_plan", "import")
    assert (reply["data"]["imported"], warning_codes(reply)) == ({"tasks": 1, "subtasks": 4000}, ["REPLY_TRUNCATED"])
    assert (reply["data"]["idMap"]["1.1"], reply["data"]["idMapTruncated"]) == ("2.1", True)
    assert len(nodes()) == 4002


def test_ids_that_stayed_give_way_to_those_that_changed(agent, save):
    save(TASKS, tagged(master=[task(1, subtasks=[task(number) for number in range(1, 4001)]), task(1, title="Twin")]))
    reply = agent.call("apm_plan", "import", dryRun=True)
    assert (reply["data"]["idMapTruncated"], warning_codes(reply)) == (True, ["IDS_RENUMBERED"])
    assert reply["data"]["idMap"].items() >= {"1 (2)": "2", "1": "1", "1.2000": "1.2000"}.items()


def test_the_command_finds_a_source_in_the_package_that_it_is_run_in(save, nodes, project):
    git(project, "init")
    save(f"app/{TASKS}", tagged(master=named("One")))
    agentpm("import", cwd=save("app/src/main.py", "").parent)
    assert nodes()["1"]["title"] == "One"
