import json

from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, task
from tests.support.postgres import shared_postgres

LINK = {"workspace": "w", "projectId": "p", "itemId": "i", "key": "APP-1", "url": "", "baselines": {}, "new": 1}


def full_plan(agent, *more):
    apm = {"uid": "u1", "requirements": ["R2"], "notes": [{"text": "Hi", "mood": "good"}], "plane": LINK, "x": [1]}
    first = task("2", "9", status="blocked", size="EXACT", apm=apm | {"lastSubtaskId": 8}, subtasks=[task("2.3")])
    requirements = [{"id": "R2", "title": "Log in", "origin": "prd", "owner": "ana"}]
    metadata = {"projectName": "Shop", "team": "a", "apm": {"lastId": 40, "lastRequirementId": 5}}
    metadata["apm"]["requirements"] = requirements
    agent.write_plan(first, task("5", "2.3"), *more, metadata=metadata, board={"wip": 3})
    agent.plan_file.write_text(agent.plan_file.read_text().replace('"EXACT"', "1.10"))
    agent.set_status("5", "deferred")


def other_agent(agent):
    folder = agent.root.parent / "other"
    folder.mkdir()
    return Agent(agent.server, folder)


def test_a_plan_moves_to_an_empty_one_byte_for_byte(agent, project):
    large = [task(str(number), details="é" * 400_000) for number in range(10, 14)]
    full_plan(agent, task("10", title="A repeated id"), *large)
    assert "Exported 7 tasks and 1 subtask" in agentpm("export", "plan.json", cwd=project).stdout
    other = other_agent(agent)
    data = other.data("apm_plan", "import", input=str(project / "plan.json"))
    assert (data["format"], data["imported"]) == ("agentpm", {"tasks": 7, "subtasks": 1})
    assert data["idMap"] == {name: name for name in ("2", "2.3", "5", "10", "11", "12", "13", "R2")}
    assert other.plan_file.read_bytes() == agent.plan_file.read_bytes()
    assert b'"size": 1.10' in other.plan_file.read_bytes()
    assert other.data("apm_plan", "import", input=str(project))["imported"] == {"tasks": 0, "subtasks": 0}
    assert other.create() == "41"


def test_a_plan_moves_to_postgres_and_back_byte_for_byte(agent, project):
    full_plan(agent, task("7", title="NUL \0 and \U0001f600"), task("7", "7", title="A repeated id"), task("3"))
    database = {"APM_DATABASE_URL": shared_postgres().new_database(), "APM_PROJECT": "shop"}
    original = agent.plan_file.read_bytes()
    assert "Imported 5 tasks" in agentpm("import", agent.plan_file, cwd=project, env=database).stdout
    agent.plan_file.unlink()
    assert agentpm("export", cwd=project, env=database).stdout.encode() == original


def test_export_prints_the_plan_and_replaces_no_file_unasked(agent, project, save):
    agent.create("Ação")
    kept = save("notes.json", "mine")
    assert agentpm("export", cwd=project).stdout == agent.plan_file.read_text(encoding="utf-8")
    assert "--force" in agentpm("export", "notes.json", cwd=project, expect=4).stderr
    assert kept.read_text() == "mine"


def test_into_a_plan_that_has_tasks_citations_follow_their_requirements(agent):
    full_plan(agent)
    other = other_agent(agent)
    other.write_plan(task("3"), metadata={"apm": {"requirements": [{"id": "R2", "title": "Pay"}]}})
    for expected in (2, 0):
        data = other.data("apm_plan", "import", content=agent.plan_file.read_text())
        assert (data["imported"]["tasks"], data["idMap"]) == (expected, {"R2": "R6", "2": "6", "2.3": "6.3", "5": "5"})
    stored = other.stored()
    assert [each["title"] for each in stored["metadata"]["apm"]["requirements"]] == ["Pay", "Log in"]
    assert stored["tasks"][1]["apm"] == agent.stored()["tasks"][0]["apm"] | {"requirements": ["R6"]}
    assert stored["tasks"][2]["dependencies"] == ["6.3"]


def test_plans_of_the_original_agentpm_that_begin_alike_are_told_apart(agent, nodes):
    def original(*titles):
        tasks = [task(str(number), title=title) for number, title in enumerate(titles, 1)]
        tasks[-1]["subtasks"] = [task("1", title=f"Plan {titles[-1]}"), task("2", "1", title=f"Do {titles[-1]}")]
        return json.dumps({"tasks": tasks, "metadata": {"projectVersion": "1.0"}})

    contents = [original("Set up", "Cart", "Pay"), original("Set up", "Posts", "Feed")] * 2
    assert [agent.data("apm_plan", "import", content=each)["imported"]["tasks"] for each in contents] == [3, 3, 0, 0]
    assert nodes()["6.2"]["dependencies"] == ["6.1"]
    assert agent.stored()["metadata"]["projectVersion"] == "1.0"


def test_a_newer_format_is_refused(agent):
    content = json.dumps({"tasks": [task("1")], "metadata": {"apm": {"formatVersion": 99}}})
    assert agent.error("apm_plan", "import", content=content)["code"] == "FORMAT_TOO_NEW"
