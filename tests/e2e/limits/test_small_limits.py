"""Each limit that is cheap to reach, just at it and just over, by every way in."""

import json
import secrets

import pytest

from tests.e2e.limits.capped import MB, capped_server
from tests.e2e.limits.refusals import merge, only_on_request, refused
from tests.support.mcp_client import Agent, task
from tests.support.services import eventually

CAP = 1024 * MB
FULL = "é" * (MB // 2)  # the limit is in bytes
OVER = FULL + "x"
TEXT_FIELDS = ("title", "description", "details", "testStrategy")
files_only = pytest.mark.parametrize("store", ["files"], indirect=True, scope="module")


class Project(Agent):
    """In the database, all the tests of this server share a project, so each has a plan of its own."""

    def __init__(self, server, root, store):
        super().__init__(server, root)
        self._plan = {"file": f"{secrets.token_hex(4)}.json"} if store else {}

    def _arguments(self, action, arguments):
        return super()._arguments(action, self._plan | arguments)

    def read_whole(self, task_id):
        parts, cursor = [], None
        while True:
            data = self.data("apm_task", "get_single", id=task_id, cursor=cursor)
            if "part" not in data:
                return data["task"]
            parts.append(data["part"])
            if not (cursor := data.get("nextCursor")):
                return json.loads("".join(parts))


@pytest.fixture(scope="module")
def capped(store, tmp_path_factory):
    with capped_server(CAP, tmp_path_factory.mktemp("capped"), store) as server:
        yield server
        print(f"\npeak {server.peak()} MB")


@pytest.fixture
def agent(capped, project, store):
    return Project(capped, project, store)


def test_a_text_field_in_an_edit(agent):
    agent.create()
    for field in TEXT_FIELDS:
        refused(agent, "apm_task_modify", "create", **{"title": "A", field: OVER})
        refused(agent, "apm_task_modify", "update", id="1", **{field: OVER})
        refused(agent, "apm_task_modify", "add_subtask", id="1", **{"title": "A", field: OVER})
        assert "over 1 MB" in refused(agent, "apm_plan", "submit", tasks=[{"title": "A", field: OVER}])
    agent.call("apm_task_modify", "update", id="1", details=FULL)
    assert agent.read_whole("1")["details"] == FULL
    agent.call("apm_task_modify", "create", **dict.fromkeys(TEXT_FIELDS, FULL))
    agent.call("apm_task_modify", "add_subtask", id="1", title="A", details=FULL)
    agent.call("apm_plan", "submit", tasks=[{"title": "B", "details": FULL}])
    assert agent.data("apm_task", "get_all")["stats"]["totalTasks"] == 3


@files_only
def test_a_title_of_signs_that_markdown_would_read(agent):
    assert agent.create("#" * (MB - 1) + "x") == "1"


@files_only
def test_a_note_and_a_prompt(agent):
    agent.create()
    refused(agent, "apm_work", "note", id="1", text=OVER)
    refused(agent, "apm_work", "complete", id="1", force=True, text="Done", evidence=OVER)
    refused(agent, "apm_task_modify", "update", id="1", prompt=OVER)
    agent.call("apm_work", "note", id="1", text=FULL)
    assert agent.call("apm_task_modify", "update", id="1", prompt=FULL)["code"] == "AGENT_INPUT_REQUIRED"
    agent.call("apm_work", "complete", id="1", force=True, text="Done", evidence=FULL)


SOURCES = {
    "task master": lambda text: json.dumps({"master": {"tasks": [task(1, subtasks=[task(1, details=text)])]}}),
    "beads": lambda text: json.dumps({"id": "bd-1", "title": "A", "comments": [{"text": text}]}),
    "backlog": lambda text: f"---\nid: task-1\ntitle: A\n---\n{text}",
    "spec-kit": lambda text: f"- [ ] T001 {text}",
    "export": lambda text: json.dumps({"tasks": [task("1", details=text, apm={})]}),
    "requirement": lambda text: json.dumps(
        {"tasks": [task("1")], "metadata": {"apm": {"requirements": [{"id": "R1", "text": text}]}}}
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_text_field_in_an_import(agent, source):
    refused(agent, "apm_plan", "import", content=SOURCES[source](OVER))
    assert agent.data("apm_plan", "import", content=SOURCES[source](FULL))["imported"]["tasks"] == 1


def nested(levels):
    return json.loads("[" * levels + "1" + "]" * levels)


def deep_plan(depth):
    return {"tasks": [task("1", x=nested(depth - 3), apm={}), task("2")]}


def test_nesting_in_an_import_and_a_move(agent):
    refused(agent, "apm_plan", "import", content=json.dumps(deep_plan(65)))
    refused(agent, "apm_plan", "import", content="[" * 100_000)
    child = {"id": "bd-1.1", "title": "B", "x": nested(60)}  # two levels deeper once it is a subtask
    refused(agent, "apm_plan", "import", content=json.dumps({"id": "bd-1", "title": "A"}) + "\n" + json.dumps(child))
    agent.call("apm_plan", "import", content=json.dumps(deep_plan(64)))
    assert agent.get("1")["x"] == nested(61)
    refused(agent, "apm_task_modify", "add_subtask", id="2", taskId="1")
    agent.call("apm_plan", "import", content=json.dumps({"tasks": [task("3", x=nested(59))]}))
    agent.call("apm_task_modify", "add_subtask", id="2", taskId="3")
    assert agent.get("2.1")["x"] == nested(59)


@files_only
@only_on_request
def test_entries_in_a_submission(agent):
    entries = [{"title": "A", "subtasks": [{"title": f"{n}.{m}"} for m in range(19)]} for n in range(100)]
    refused(agent, "apm_plan", "submit", tasks=[*entries, {"title": "One more"}], dryRun=True)
    assert agent.call("apm_plan", "submit", tasks=entries, dryRun=True)["success"]


@files_only
def test_a_requirements_document(agent):
    document = "# Shop\n\n## Features\n\n- Cart\n\n<!-- ".ljust(2 * MB - 4, "x") + " -->"
    (agent.root / "full.md").write_text(document)
    (agent.root / "over.md").write_text(document + "\n")
    agent.create()
    for given in ({"content": document + "\n"}, {"input": "over.md"}):
        refused(agent, "apm_project_brief_create", **given)
        refused(agent, "apm_plan", "revise", **given)
    operation = agent.call("apm_project_brief_create", input="full.md", generate=True)["operationId"]
    eventually(lambda: agent.call("apm_project_brief_status", operationId=operation)["status"] != "running")
    assert [each["title"] for each in agent.call("apm_project_brief_result", operationId=operation)["tasks"]] == [
        "Cart"
    ]
    assert agent.call("apm_plan", "revise", content=document, dryRun=True)["success"]


@files_only
def test_nesting_in_a_brief(agent):
    refused(agent, "apm_project_brief_create", content=json.dumps({"title": "Shop", "x": nested(64)}))
    assert agent.call("apm_project_brief_create", content=json.dumps({"title": "Shop", "x": nested(63)}))["sessionId"]


@files_only
def test_a_reply_is_whole_up_to_its_limit_and_in_parts_beyond(agent):
    """The client checks the length of every reply."""
    agent.create()
    for size in range(40_000, 50_000, 2000):
        for text in ("x" * size, '"' * (size // 2)):
            agent.call("apm_task_modify", "update", id="1", description=text)
            assert agent.read_whole("1")["description"] == text


@files_only
def test_a_text_that_is_over_in_the_file_blocks_nothing_and_can_be_shortened(agent):
    agent.write_plan(task("1", details=OVER))
    agent.set_status("1", "done")
    assert agent.stored()["tasks"][0]["details"] == OVER
    agent.call("apm_task_modify", "update", id="1", details="Short")
    assert agent.get("1")["details"] == "Short"


@files_only
def test_a_file_that_is_over_is_left_alone_until_it_is_mended(agent):
    def outgrow():
        with agent.plan_file.open("wb") as file:
            file.truncate(256 * MB + 1)

    for overdo in (
        lambda: agent.write_plan(*deep_plan(65)["tasks"]),
        lambda: agent.plan_file.write_text('{"tasks": [{"x": ' + "[" * 5000 + "]" * 5000 + "}]}"),
        lambda: agent.write_plan(*["A"] * 100_001),
        outgrow,
    ):
        agent.write_plan(*deep_plan(64)["tasks"])
        agent.set_status("1", "done")
        overdo()
        refused(agent, "apm_task", "get_next")
        refused(agent, "apm_task_modify", "create", title="A")
    agent.write_plan(task("1"))
    assert agent.create() == "3"


@only_on_request
def test_nesting_in_a_merge(project):
    base, ours = (json.dumps({"tasks": [task("1", status=each), task("2")]}).encode() for each in ("pending", "done"))
    done, merged = merge(project, CAP, base, ours, json.dumps(deep_plan(64)).encode())
    assert done.returncode == 0, done.stderr
    assert json.loads(merged)["tasks"][0].items() >= {"status": "done", "x": nested(61)}.items()
    theirs = json.dumps(deep_plan(65)).encode()
    done, merged = merge(project, CAP, base, ours, theirs)
    assert (done.returncode, ours in merged, theirs in merged) == (2, True, True)
    assert "nested more than 64" in done.stderr
