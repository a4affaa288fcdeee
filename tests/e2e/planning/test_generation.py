import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.planning.steps import (
    CREATE,
    LONG_PRD,
    MODIFY,
    PRD,
    RESULT,
    STATUS,
    Gate,
    ended,
    generate,
    generate_from,
    is_valid,
    many_features,
    result_of,
    start,
    titles,
    warned,
)
from tests.support.commands import git
from tests.support.mcp_client import Agent, task
from tests.support.model_server import new_task
from tests.support.services import eventually


def test_a_document_becomes_a_brief_and_a_plan_that_can_be_worked_to_the_end(agent):
    (agent.root / "prd.md").write_text(PRD)
    result = generate_from(agent, "prd.md")
    assert titles(result["tasks"]) == ["Accounts", "Shelves", "Recipes", "Shopping list"]
    assert [task["dependencies"] for task in result["tasks"]] == [[], [], ["1", "2"], ["3"]]
    assert (result["generatedBy"], result["tasksPath"]) == ("outline", str(agent.plan_file))
    assert "Suggest dishes" in Path(result["markdownPath"]).read_text()
    assert agent.data("apm_plan", "coverage")["uncovered"] == []
    worked = []
    while upcoming := agent.data("apm_task", "get_next")["nextTask"]:
        worked.append(upcoming["id"])
        agent.set_status(upcoming["id"], "done")
    assert worked == ["1", "2", "3", "4"]


@pytest.mark.parametrize("planner", ["agent", "claude"])
def test_generating_again_adds_nothing(planner, request):
    agent = request.getfixturevalue(planner)
    first = generate(agent)
    before = agent.plan_file.read_bytes()
    repeats = [generate(agent), generate(agent, maxTasks=2), generate(agent, PRD.replace("# Larder", "# Pantry", 1))]
    assert [(again["addedCount"], again["tasks"]) for again in repeats] == [(0, first["tasks"])] * 3
    assert [again["usage"]["inputTokens"] for again in repeats] == [0] * 3
    assert agent.plan_file.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_document_saved_another_way_is_the_same_document(agent, encoding):
    document = PRD.replace("kitchen", "café").replace("Recipes", "Entrées")
    generate(agent, document)
    (agent.root / "prd.md").write_bytes(document.replace("\n", "\r\n").encode(encoding))
    again = generate_from(agent, "prd.md")
    assert (again["addedCount"], again.get("warnings")) == (0, None)


def test_generation_adds_to_a_plan_and_leaves_changes_to_revise(agent):
    agent.write_plan(task("1", title="Mine"))
    generate(agent)
    grown = PRD.replace("emailed link", "passkey") + "\n### Price alerts\n\nTell people about offers.\n"
    again = generate(agent, grown)
    assert titles(agent.stored()["tasks"]) == [
        "Mine",
        "Accounts",
        "Shelves",
        "Recipes",
        "Shopping list",
        "Price alerts",
    ]
    assert agent.get("6")["dependencies"] == ["4"]
    assert "apm_plan revise" in warned(again, "BRIEF_CHANGED")
    assert "emailed link" in agent.get("2")["description"]


def test_a_brief_whose_tasks_were_all_deleted_is_planned_anew(agent):
    for made in generate(agent)["tasks"]:
        agent.call(MODIFY, "delete", id=made["id"], confirm=True)
    assert generate(agent)["addedCount"] == 4
    assert len(agent.data("apm_plan", "coverage")["covered"]) == 4


@pytest.mark.parametrize("planner", ["agent", "claude"])
def test_there_is_no_cap_unless_one_is_given(planner, request):
    assert len(generate(request.getfixturevalue(planner), many_features(23))["tasks"]) == 23


def test_max_tasks_groups_work(agent):
    assert len(generate(agent, many_features(23), maxTasks=10)["tasks"]) == 10
    assert agent.data("apm_plan", "coverage")["uncovered"] == []


def test_a_large_plan_fits_the_reply_and_says_what_it_left_out(agent):
    result = generate(agent, many_features(600), maxTasks=600)
    assert result["taskCount"] == len(agent.stored()["tasks"]) == 600
    assert warned(result, "REPLY_SHORTENED")
    assert not warned(result, "REPLY_TRUNCATED")


def test_another_plan_file_has_its_brief_beside_it(agent):
    result = generate(agent, file="plans/next.json")
    assert result["tasksPath"] == str(agent.root / "plans/next.json")
    assert result["markdownPath"] == str(agent.root / "plans/project-brief.md")
    assert not agent.plan_file.exists()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"input": "missing.md"}, "FILE_NOT_FOUND"),
        ({}, "NOTHING_TO_PLAN"),
        ({"content": PRD, "input": "prd.md"}, "INVALID_ARGUMENT"),
        ({"content": PRD, "maxTasks": 0}, "INVALID_ARGUMENT"),
        ({"content": "x" * ((2 << 20) + 1)}, "LIMIT_EXCEEDED"),
        ({"sessionId": "../../elsewhere"}, "INTERVIEW_NOT_FOUND"),
    ],
)
def test_bad_input_writes_nothing(agent, arguments, code):
    assert agent.error(CREATE, generate=True, **arguments)["code"] == code
    assert list(agent.root.iterdir()) == []


def test_an_unreadable_plan_is_left_as_it_is(agent):
    agent.write_plan()
    agent.plan_file.write_text('{"tasks": [')
    assert agent.error(CREATE, content=PRD, generate=True)["code"] == "PLAN_UNREADABLE"
    assert agent.plan_file.read_text() == '{"tasks": ['


def test_an_operation_is_known_only_in_its_project(agent, tmp_path):
    operation = start(agent)
    for tool in (STATUS, RESULT):
        assert Agent(agent.server, tmp_path).error(tool, operationId=operation)["code"] == "OPERATION_NOT_FOUND"
        for unknown in ("project-brief-0", "project-brief-../x", "other"):
            assert agent.error(tool, operationId=unknown)["code"] == "OPERATION_NOT_FOUND"


def test_a_brief_that_someone_edited_is_never_lost(agent):
    first = generate(agent)
    brief = Path(first["markdownPath"])
    brief.write_text("My own words")
    agent.call(RESULT, operationId=first["operationId"])
    assert brief.read_text() == "My own words"
    copy = warned(agent.call(CREATE, content=PRD, generate=True), "FILE_REPLACED").rpartition(" at ")[2].rstrip(".")
    assert Path(copy).read_text() == "My own words"
    assert "Larder" in brief.read_text()


def test_claude_makes_tasks_that_cite_requirements_and_build_on_the_plan(claude, model):
    claude.write_plan(task("1", title="Set up the repository"))
    model.script = [
        {"tasks": [new_task("t1", "1", requirements=["N1", "n2"]), new_task("t2", "t1", requirements=["N3"])]}
    ]
    result = generate(claude)
    made = [(task["id"], task["dependencies"], task["requirements"], task["details"]) for task in result["tasks"]]
    assert made == [("2", ["1"], ["R1", "R2"], "How to t1"), ("3", ["2"], ["R3"], "How to t2")]
    assert result["generatedBy"] == "claude"
    assert "workOrder" not in result
    assert "R4 (Shopping list)" in warned(result, "REQUIREMENTS_UNCOVERED")
    asked, repair = model.asked
    assert "N4 (Shopping list)" in repair.section("findings")
    assert "Set up the repository" in asked.section("existing_plan")
    assert "Send the link" in asked.section("requirements")


def test_a_large_plan_is_made_in_batches_with_true_progress(claude, model):
    model.script = [model.usual] * 5 + [gate := Gate()]
    operation = start(claude, many_features(40), maxTasks=25)

    eventually(lambda: claude.call(STATUS, operationId=operation)["message"] == "Detailed 20 of 25 tasks")
    assert claude.call(STATUS, operationId=operation)["progress"] == 80
    assert not claude.plan_file.exists()
    gate.opened.set()
    tasks = result_of(claude, operation)["tasks"]
    assert model.shapes() == ["TaskOutline", *["TaskDetails"] * 5]
    assert [task["details"] for task in tasks] == [f"Details of Build t{n}" for n in range(1, 26)]
    assert is_valid(claude)


def test_a_repeat_joins_the_running_operation_and_reads_go_on(claude, model):
    claude.write_plan(task("1"))
    model.script = [gate := Gate()]
    operation = start(claude)
    assert gate.reached.wait(60)
    assert start(claude) == operation
    assert claude.create("Made meanwhile") == "2"
    gate.opened.set()
    assert [task["id"] for task in result_of(claude, operation)["tasks"]] == ["3", "4", "5", "6"]
    assert len(model.asked) == 1


def test_two_different_requests_for_one_brief_add_it_once(claude, model):
    model.script = [gate := Gate()]
    slow = start(claude, maxTasks=4)
    assert gate.reached.wait(60)
    generate(claude, maxTasks=2)
    gate.opened.set()
    assert warned(result_of(claude, slow), "ALREADY_PLANNED")
    assert len(claude.stored()["tasks"]) == 2


@pytest.mark.parametrize("is_checkout", [True, False])
def test_the_model_sees_the_repository_but_nothing_ignored_or_secret(claude, model, is_checkout):
    manifest = {"dependencies": {"express": "git+https://user:hidden-token@example.org/x"}, "config": {"key": "hidden"}}
    files = {
        "package.json": json.dumps(manifest),
        "api/requirements.txt": "flask>=3\n--index-url https://u:hidden@example.org\nhttps://u:hidden@example.org/a.zip",
        "src/app.ts": "const key = 'hidden'",
        ".gitignore": "build/\n*.log\n",
        "build/hidden.js": "",
        "hidden.log": "",
        ".env.hidden": "",
        "deploy/hidden.pem": "",
        **{f"many/{n}/file.py": "" for n in range(400)},
    }
    for name, text in files.items():
        (claude.root / name).parent.mkdir(parents=True, exist_ok=True)
        (claude.root / name).write_text(text, "utf-16" if name.endswith(".txt") else "utf-8")
    if is_checkout:
        git(claude.root, "init")
        git(claude.root, "add", "--force", "hidden.log", ".env.hidden", "src")
    generate(claude)
    sketch = model.asked[0].section("repository")
    assert all(name in sketch for name in ("Python (400)", "TypeScript (1)", "express", "flask", "app.ts"))
    assert "hidden" not in model.asked[0].text
    assert len(sketch) <= 6000


def test_generations_at_once_with_different_caps_plan_each_requirement_once(agent):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda most: generate(agent, many_features(30), maxTasks=most), (2, 3, 5, 7)))
    [added] = [result["addedCount"] for result in results if result["addedCount"]]
    tasks = agent.stored()["tasks"]
    assert (len(tasks), sum(len(made["subtasks"]) for made in tasks)) == (added, 30)


def test_a_model_that_was_overtaken_in_part_says_to_repeat_the_call(claude, agent, model):
    model.script = [gate := Gate()]
    overtaken = start(claude, many_features(3))
    assert gate.reached.wait(60)
    generate(agent, many_features(2))
    gate.opened.set()
    assert ended(claude, overtaken)["error"]["code"] == "CONFLICT"
    assert generate(claude, many_features(3))["addedCount"] == 1


def test_planning_a_document_again_is_the_same_session(agent):
    reply = agent.call(CREATE, content=LONG_PRD, generate=True)
    first, again = result_of(agent, reply["operationId"]), generate(agent, LONG_PRD)
    assert (first["addedCount"], again["addedCount"]) == (4, 0)
    assert reply["sessionId"] == first["sessionId"] == again["sessionId"]


def test_a_very_large_group_cites_every_requirement(agent):
    assert generate(agent, many_features(101), maxTasks=1)["taskCount"] == 1
    assert len(agent.get("1")["requirements"]) == 101
    coverage = agent.data("apm_plan", "coverage")
    assert (len(coverage["covered"]), coverage["uncovered"], coverage["tasksWithoutRequirement"]) == (101, [], [])
    assert generate(agent, many_features(101))["addedCount"] == 0


def test_the_model_is_told_the_brief_of_the_plan_that_it_works_on(claude, model):
    generate(claude)
    generate(claude, many_features(1), file="plans/next.json")
    for plan, title in (({}, "# Larder"), ({"file": "plans/next.json"}, "# Big")):
        claude.call(MODIFY, "expand", id="1", **plan)
        assert model.asked[-1].section("brief").startswith(title)


@pytest.mark.parametrize("again", [{"response": "Must be cheap", "generate": True}, {"response": "yes"}])
def test_an_answer_that_came_with_generate_is_taken_once_when_the_call_is_repeated(claude, model, again):
    session = claude.call(CREATE, content=PRD, stage="constraints")["sessionId"]
    model.script = [gate := Gate()]
    first = claude.call(CREATE, sessionId=session, response="Must be cheap", generate=True)
    assert gate.reached.wait(60)
    repeat = claude.call(CREATE, sessionId=session, **again)
    gate.opened.set()
    assert repeat["operationId"] == first["operationId"]
    assert result_of(claude, first["operationId"])["addedCount"] == 4
    assert result_of(claude, claude.call(CREATE, sessionId=session, **again)["operationId"])["addedCount"] == 0
    assert model.shapes() == ["NewTasks"]
