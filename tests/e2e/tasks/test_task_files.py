from tests.support.commands import agentpm
from tests.support.mcp_client import task, warning_codes


def task_files(folder):
    return sorted(path.name for path in folder.glob("task_*.md"))


def test_a_write_refreshes_the_files_it_changed_and_no_others(agent):
    folder = agent.plan_file.parent
    agent.create("First")
    agent.create("Second", dependencies="1")
    agent.create("Third")
    untouched = (folder / "task_003.md").stat().st_mtime_ns
    agent.call("apm_task_modify", "add_subtask", id="2", title="Part", details="How")
    agent.call("apm_task_modify", "delete", id="1", confirm=True)
    assert task_files(folder) == ["task_002.md", "task_003.md"]
    text = (folder / "task_002.md").read_text()
    assert text.startswith("# Task 2: `Second`\n")
    assert all(part in text for part in ("**Dependencies:** none", "### 2.1: `Part`", "How"))
    assert (folder / "task_003.md").stat().st_mtime_ns == untouched


def test_the_next_write_catches_up_with_a_change_made_while_no_server_ran(agent):
    for title in ("Finished", "Removed", "Touched"):
        agent.create(title)
    first, _, third = agent.stored()["tasks"]
    agent.write_plan(first | {"status": "done"}, third, task("4"))
    agentpm("status", "3", "review", cwd=agent.root)
    assert task_files(agent.plan_file.parent) == ["task_001.md", "task_003.md", "task_004.md"]
    assert "**Status:** done" in agent.plan_file.with_name("task_001.md").read_text()


def test_skip_generate_leaves_them_and_generate_catches_up(agent):
    folder = agent.plan_file.parent
    agent.create()
    agent.create(skipGenerate=True)
    agent.call("apm_task_modify", "delete", id="1", skipGenerate=True)
    assert task_files(folder) == ["task_001.md"]
    assert agent.data("apm_task_generate")["taskCount"] == 1
    assert task_files(folder) == ["task_002.md"]


def test_a_file_that_we_did_not_make_is_never_touched(agent):
    agent.write_plan(task("1"), task("2"))
    mine = [agent.plan_file.with_name(name) for name in ("task_001.md", "task_099.md")]
    for path in mine:
        path.write_text("# Task 1: my own notes")
    assert warning_codes(agent.set_status("1", "done")) == ["TASK_FILE_IN_THE_WAY"]
    agent.call("apm_task_generate")
    agent.call("apm_task_modify", "delete", id="1")
    assert [path.read_text() for path in mine] == ["# Task 1: my own notes"] * 2


def test_output_is_made_and_ids_are_safe_as_file_names(agent):
    agent.write_plan(*(task(each) for each in ("7", "007", "../../evil", "a/b", "a-b", "A-B")))
    assert agent.data("apm_task_generate", output="docs/tasks")["artifactsDir"] == str(agent.root / "docs/tasks")
    assert len({name.lower() for name in task_files(agent.root / "docs/tasks")}) == 6
    assert len(list(agent.root.parent.rglob("*.md"))) == 6


def test_two_plans_in_one_folder_keep_their_own_files(agent):
    agent.create("Default")
    agent.create("Other", file="apm-artifacts/next.json")
    agent.call("apm_task_generate")
    agent.call("apm_task_generate", file="apm-artifacts/next.json")
    assert task_files(agent.plan_file.parent) == ["task_001.md", "task_001_next.md"]


def test_a_plan_never_replaces_or_removes_another_plans_file(agent):
    agent.create("Of a", file="plans/a.json")
    assert warning_codes(agent.call("apm_task_modify", "create", title="Of b", file="plans/b.json")) == [
        "TASK_FILE_IN_THE_WAY"
    ]
    agent.call("apm_task_modify", "delete", id="1", file="plans/b.json")
    assert "Of a" in (agent.root / "plans/task_001.md").read_text()


def test_generate_needs_a_plan_with_tasks(agent):
    assert agent.error("apm_task_generate")["code"] == "PLAN_NOT_FOUND"
    agent.write_plan()
    assert agent.error("apm_task_generate")["code"] == "PLAN_EMPTY"
