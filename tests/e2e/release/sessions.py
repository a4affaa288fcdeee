"""What the last release's docs show, as calls and commands that any version can be put through."""

import json
import os
import shlex
import shutil
import subprocess
from urllib.parse import quote

from tests.e2e.contract.calls import CALLS, Call, start_plan
from tests.support.commands import agentpm
from tests.support.mcp_client import AGENTPM, Agent, task
from tests.support.paths import ROOT
from tests.support.plane.images import PNG, with_images
from tests.support.services import eventually

DOCUMENT = (ROOT / "examples/prd.md").read_text(encoding="utf-8")
EXPORT = json.dumps({"master": {"tasks": [{"id": 1, "title": "Imported", "status": "pending"}]}})
_NEWER = ("ask", "reopen", "inbox", "accept")
_CALLS = [
    *(call for call in CALLS if call.action not in _NEWER),
    Call("apm_task", "get_all", {"withSubtasks": True, "limit": 1}),
    Call("apm_plan", "coverage", {"id": "R1"}),
    Call("apm_plan", "submit", {"tasks": [{"title": "Cart"}]}),
    Call("apm_plan", "import", {"content": EXPORT}),
    Call("apm_plan", "revise", {"content": DOCUMENT, "dryRun": True}),
    Call("apm_task_modify", "update", {"id": "3", "prompt": "Add taxes"}),
    Call("apm_task_modify", "add_subtask", {"id": "1", "taskId": "3"}),
    Call("apm_task_modify", "remove_subtask", {"id": "1.2", "convert": True}),
    Call("apm_task_modify", "expand", {"id": "3"}),
    Call("apm_task_modify", "expand_all"),
    Call("apm_complexity_node", None),
]
_COMMANDS = [
    "plan prd.md",
    'add "Rate-limit the login" --after 3 --priority high',
    "status 1.1 done",
    "status",
    "list --status pending",
    "show 2",
    "why 4",
    "import old.json --dry-run",
    "export plan.json",
    "merge-driver plan.json ours.json plan.json",
]


def _new_folder(parent, name):
    (folder := parent / name).mkdir(parents=True)
    return folder.resolve()


def tool_replies(server, folder):
    """Give each reply with its name."""
    for number, call in enumerate(_CALLS):
        agent = Agent(server, _new_folder(folder, str(number)))
        yield str(call), agent.call(call.tool, call.action, **call.arguments(start_plan(agent)))

    agent = Agent(server, _new_folder(folder, "interview"))
    yield "interview", (begun := agent.call("apm_project_brief_create"))
    yield "answer", agent.call("apm_project_brief_create", sessionId=begun["sessionId"], response="A shop")
    for kind in ("project-brief", "interview-state"):
        uri = f"resource://{kind}-{begun['sessionId']}?projectRoot={quote(str(agent.root))}"
        yield kind, json.loads(server.request("read_resource", uri).contents[0].text)
    yield "document", agent.call("apm_project_brief_create", content=DOCUMENT)
    operation = {"operationId": agent.call("apm_project_brief_create", content=DOCUMENT, generate=True)["operationId"]}
    eventually(lambda: agent.call("apm_project_brief_status", **operation)["status"] == "completed")
    for tool in ("apm_project_brief_status", "apm_project_brief_result"):
        yield tool, agent.call(tool, **operation)


def plane_replies(server, folder, board):
    board.add_label("bug")
    project, item = {"project": board.identifier}, {"key": board.add_item("Cart")["key"]}
    new = {"title": "Pay", "description": "By card", "labels": ["bug"], "target_date": "2027-01-31"}
    for tool, arguments in {
        "whoami": {},
        "list_projects": {},
        "list_states": project,
        "list_labels": project,
        "list_members": project,
        "create_issue": project | new,
        "update_issue": item | {"priority": "high", "assignees": ["me"]},
        "list_my_issues": project,
        "search_issues": project | {"query": "card"},
        "get_issue": item,
        "get_issue_images": {"key": with_images(board, PNG), "dir": str(_new_folder(folder, "images"))},
        "add_comment": item | {"text": "**Seen**", "format": "markdown"},
        "list_comments": item,
    }.items():
        yield tool, server.call(f"plane_{tool}", **arguments)

    agent = Agent(server, _new_folder(folder, "synced"))
    agent.write_plan(task("1"), task("2", "1"), task("3"))
    yield "link", agent.call("plane_sync", "link", id="3", key=board.add_item("Task 3")["key"], keep="local")
    for action in ("preview", "apply"):
        yield action, agent.call("plane_sync", action, **project)
    agent.call("apm_task_modify", "update", id="1", title="Ours")
    board.after_echo(board.edit({"id": agent.stored()["tasks"][0]["apm"]["plane"]["itemId"]}, name="Theirs"))
    yield "conflict", agent.call("plane_sync", "apply")
    yield "resolve", agent.call("plane_sync", "resolve", id="1", keep="plane")
    yield "import", agent.call("plane_sync", "import", **item)
    yield "linked", agent.call("apm_task", "get_single", id="1")
    yield "unlink", agent.call("plane_sync", "unlink", id="2")


def command_replies(env, folder, board):
    folder = _new_folder(folder, "terminal")
    (folder / "prd.md").write_text(DOCUMENT, encoding="utf-8")
    (folder / "old.json").write_text(EXPORT, encoding="utf-8")
    for command in _COMMANDS:
        if (folder / "plan.json").exists():
            shutil.copy(folder / "plan.json", folder / "ours.json")
        done = agentpm(*shlex.split(command), "--json", cwd=folder, env=env, fresh=True)
        yield f"agentpm {command}", json.loads(done.stdout)

    watch = [*AGENTPM, "sync", board.identifier, "--id", "1", "--watch", "--json"]
    with subprocess.Popen(watch, cwd=folder, env=os.environ | env, stdout=subprocess.PIPE) as process:
        try:
            yield "agentpm sync --watch", json.loads(process.stdout.readline())
        finally:
            process.kill()


def fields(value, path):
    """Give each key's path, with the type of its value."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields(each, f"{path}{key}.")
    elif isinstance(value, list):
        for each in value:
            yield from fields(each, path)
    elif value is not None:
        yield f"{path} {type(value).__name__}"
