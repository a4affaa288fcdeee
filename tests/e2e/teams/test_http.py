"""The HTTP gateway."""

import json
import os
import subprocess

import httpx
import pytest

from tests.support.http_client import remote_agent
from tests.support.programs import PATH, program
from tests.support.services import eventually, running
from tests.support.tokens import TokenFile

PATHS = {"projectRoot", "input", "output", "markdownOutput", "dir"}


@pytest.fixture
def agent(lone_gateway, name):
    with remote_agent(f"{lone_gateway.address}/mcp/{name}") as connected:
        yield connected


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["newest", "legacy"])
def test_the_url_names_the_project(lone_gateway, name, options):
    url = f"{lone_gateway.address}/mcp/github.com/acme/{name}"
    with remote_agent(url, **options) as first, remote_agent(f"{url}-2", **options) as second:
        assert (first.create("Cart"), second.create("Blog")) == ("1", "1")
        reply = first.call("apm_task", "get_all")
    assert [task["title"] for task in reply["data"]["tasks"]] == ["Cart"]
    assert reply["memory"]["context"]["projectRoot"] == f"github.com/acme/{name}"
    stored = json.loads((lone_gateway.data / f"github.com+acme+{name}/apm-artifacts/artifacts.json").read_text())
    assert [task["title"] for task in stored["tasks"]] == ["Cart"]


def test_without_a_token_no_change_is_the_callers_own(agent):
    agent.create()
    assert agent.error("apm_plan", "undo")["details"]["changes"][0]["changeId"] == 1


def test_a_project_gets_a_folder_at_its_first_write_and_no_reply_shows_where(lone_gateway, agent, name):
    replies = [
        agent.error("apm_task", "get_all"),
        agent.error("apm_dependencies", "validate"),
        agent.error("apm_work", "claim", agent="ana"),
        agent.error("apm_project_brief_status", operationId="project-brief-1"),
        agent.call("apm_plan", "submit", tasks=[{"title": "Cart"}], dryRun=True),
    ]
    assert not (lone_gateway.data / name).exists()
    replies.append(agent.call("apm_project_brief_create", content="# Shop\n## Features\n- Cart", generate=True))
    eventually(lambda: not agent.server.reply("apm_project_brief_result", operationId=replies[-1]["operationId"])[0])
    replies.append(agent.call("apm_project_brief_result", operationId=replies[-1]["operationId"]))
    replies.append(agent.call("apm_task", "get_all", file=replies[-1]["tasksPath"]))
    assert replies[-1]["data"]["tasksPath"] == f"server:{name}"
    assert (lone_gateway.data / name / "apm-artifacts/artifacts.json").is_file()
    assert str(lone_gateway.data) not in json.dumps(replies)


def test_no_tool_takes_or_mentions_a_path(remote):
    tools = remote.server.request("list_tools").tools
    assert {"apm_task", "apm_plan", "plane_get_issue_images"} <= {tool.name for tool in tools}
    for tool in tools:
        properties = tool.input_schema["properties"]
        assert not PATHS & set(properties)
        assert "input" not in tool.description
        # A new argument that is a path has to be marked with `on_disk`.
        for name, schema in properties.items():
            assert not {"path", "folder"} & set(schema.get("description", "").lower().split()), (tool.name, name)


def test_paths_are_neither_read_nor_written(agent, project):
    document = project / "prd.md"
    document.write_text("# Private\n- A feature")
    agent.call("apm_task_modify", "create", title="Cart", projectRoot=str(project))
    for tool, action, arguments in [
        ("apm_project_brief_create", None, {"input": str(document)}),
        ("apm_plan", "import", {"input": str(document)}),
        ("apm_plan", "import", {}),
        ("apm_task_generate", None, {"output": str(project)}),
        ("apm_complexity_node", None, {"markdownOutput": str(project / "report.md")}),
        ("plane_get_issue_images", None, {"key": "ACME-1", "dir": str(project)}),
        ("apm_task_modify", "create", {"title": "Blog", "file": str(project / "plan.json")}),
    ]:
        assert agent.error(tool, action, **arguments)["code"] == "INVALID_ARGUMENT", (tool, arguments)
    assert list(project.iterdir()) == [document]


def test_no_prompt_or_resource_asks_for_a_path(agent):
    prompts = agent.server.request("list_prompts").prompts
    offered = {prompt.name: [argument.name for argument in prompt.arguments] for prompt in prompts}
    assert offered == {"start_project": ["content"], "work_next_task": []}
    [message] = agent.server.request("get_prompt", "start_project", {"content": "A tea shop", "input": "a.md"}).messages
    assert '{"content": "A tea shop"}' in message.content.text
    assert "input" not in message.content.text
    templates = agent.server.request("list_resource_templates").resource_templates
    assert [template.uri_template.rpartition("-")[2] for template in templates] == ["{id}", "{id}"]


def test_head_is_refused_as_a_commit_since_only_the_callers_checkout_knows_it(agent):
    agent.create("Cart")
    report = {"id": "1", "claimId": agent.data("apm_work", "claim", agent="a")["claim"]["claimId"], "text": "Done"}
    for name in ("HEAD", "HEAD~1"):
        assert f"git rev-parse {name}" in agent.error("apm_work", "complete", commit=name, **report)["message"]
    assert agent.data("apm_work", "complete", commit="abc1234", **report)["task"]["status"] == "done"


def test_task_files_come_as_resources_a_page_at_a_time(agent, name):
    for number in range(5):
        agent.create(f"Task {number}", details="words " * 2500)
    pages, cursor = [], None
    while not pages or cursor:
        cursor = agent.data("apm_task_generate", cursor=cursor).get("nextCursor")
        pages.append(list(agent.documents))
    assert pages == [["task_001.md", "task_002.md"], ["task_003.md", "task_004.md"], ["task_005.md"]]
    [last] = (part.resource for part in agent.server.attached)
    assert (str(last.uri), last.mime_type) == (f"agentpm:///{name}/apm-artifacts/task_005.md", "text/markdown")
    assert "Task 4" in last.text
    assert agent.error("apm_task_generate", cursor="task_009.md")["code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("path", "headers", "status", "code"),
    [
        ("/mcp/shop", {"host": "other.example.com"}, 421, "HOST_NOT_ALLOWED"),
        ("/mcp/shop", {"origin": "https://other.example.com"}, 403, "ORIGIN_NOT_ALLOWED"),
        ("/mcp/shop", {"origin": "null"}, 403, "ORIGIN_NOT_ALLOWED"),
        ("/mcp/shop", {"x-forwarded-for": "192.0.2.1"}, 403, "PERMISSION_DENIED"),
        ("/mcp/shop", {"forwarded": "for=192.0.2.1"}, 403, "PERMISSION_DENIED"),
        ("/mcp/Shop/", {}, 200, None),
        ("/mcp", {}, 404, "PATH_NOT_FOUND"),
        ("/mcp/my%20shop", {}, 400, "INVALID_ARGUMENT"),
        ("/mcp/a/%2e%2e/b", {}, 400, "INVALID_ARGUMENT"),
    ],
)
def test_host_origin_and_path_are_checked(lone_gateway, path, headers, status, code):
    headers = {"accept": "application/json, text/event-stream", **headers}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    response = httpx.post(lone_gateway.address + path, json=ping, headers=headers, trust_env=False)
    assert response.status_code == status
    assert response.headers["x-request-id"]
    assert code is None or response.json()["error"]["code"] == code


def test_a_proxy_and_its_name_are_let_in_with_a_token(tmp_path):
    tokens = TokenFile(tmp_path / "tokens.json")
    headers = {"host": "pm.example.com:8443", "origin": "https://pm.example.com", "x-forwarded-for": "192.0.2.1"}
    headers["accept"] = "application/json, text/event-stream"
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with running("gateway", {"APM_TOKENS_FILE": tokens.path, "APM_ALLOWED_HOSTS": "pm.example.com"}) as gateway:
        for token, status in (({}, 401), ({"authorization": f"Bearer {tokens.admin}"}, 200)):
            response = httpx.post(f"{gateway.address}/mcp/shop", json=ping, headers=headers | token, trust_env=False)
            assert response.status_code == status


def test_a_gateway_that_hosts_its_services_signs_with_the_tokens_name(tmp_path):
    tokens = TokenFile(tmp_path / "tokens.json")
    with (
        running("gateway", {"APM_TOKENS_FILE": tokens.path, "XDG_DATA_HOME": tmp_path}) as gateway,
        remote_agent(f"{gateway.address}/mcp/shop", tokens.admin) as agent,
    ):
        agent.create("Cart")
        claim = agent.data("apm_work", "claim", agent="ana (mcp)")["claim"]
        agent.call("apm_work", "note", id="1", claimId=claim["claimId"], text="Approved")
        [note] = agent.data("apm_task", "get_single", id="1")["task"]["notes"]
    assert note["author"] == "admin (ana (mcp))"


# The others need tools, resources or prompts that are made for the suite.
SCENARIOS = ["server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]


@pytest.mark.parametrize("scenario", [*SCENARIOS, "server-sse-multiple-streams"])
def test_mcp_conformance(lone_gateway, tmp_path, scenario):
    command = [program("conformance"), "server", "--url", f"{lone_gateway.address}/mcp/shop", "--scenario", scenario]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": PATH}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 failed" in done.stdout


def test_a_task_that_was_completed_over_http_says_that_no_check_ran(remote):
    remote.create()
    remote.create("Another")
    claim = remote.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    done = remote.data("apm_work", "complete", id="1", claimId=claim, text="Built", next=True)
    assert (done["task"]["status"], done["next"]["task"]["id"]) == ("done", "2")
    assert remote.get("1")["notes"][0]["check"] == {"outcome": "not-run", "detail": "reported over HTTP"}
    assert (
        remote.data("apm_work", "claim", agent="ana", resume=True)["claim"]["claimId"]
        == done["next"]["claim"]["claimId"]
    )
