"""Who is let in, on every RPC and every tool."""

from datetime import UTC, datetime

import grpc
import httpx
import pytest
from google.protobuf import descriptor_pool, message_factory

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.task_service_pb2 import GetPlanRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2 import AddNoteRequest
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_gateway.toolkit.catalog import all_tools
from apm_rpc.client import OWNERS
from tests.e2e.teams.deployment import reason_of, with_token
from tests.support.http_client import bearer, remote_agent
from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import ROOT
from tests.support.services import plain_channel, running
from tests.support.tokens import TokenFile

UNAUTHENTICATED = ("UNAUTHENTICATED", "UNAUTHENTICATED")
DENIED = ("PERMISSION_DENIED", "PERMISSION_DENIED")
# An RPC is taken to change something unless its name says otherwise, whatever its contract claims.
READING = ("Get", "List", "Stream", "Render", "Export", "Validate", "Explain", "Draw", "Search", "WhoAmI", "Read")


def every_rpc():
    for proto in sorted((ROOT / "proto").rglob("*.proto")):
        name = proto.relative_to(ROOT / "proto").as_posix()
        __import__(name.removesuffix(".proto").replace("/", ".") + "_pb2")
        for service in descriptor_pool.Default().FindFileByName(name).services_by_name.values():
            if service.name != "RunnerService":  # it is on no socket: see runner/test_records.py
                yield from service.methods


def is_reading(method):
    return (
        method.name.startswith(READING)
        or method.name in ("LintPlan", "MergePlans", "WatchPlan")
        or "Preview" in method.name
    )


def name_the_project(message, project):
    for field in message.DESCRIPTOR.fields:
        if field.message_type and field.message_type.name == "PlanRef":
            getattr(message, field.name).project = project
        elif field.name == "query" and field.message_type:
            name_the_project(message.query, project)
    return message


def outcome(deployment, method, project, token, server=None):
    request = name_the_project(message_factory.GetMessageClass(method.input_type)(), project).SerializeToString()
    path = f"/{method.containing_service.full_name}/{method.name}"
    with deployment.channel(server or OWNERS[method.full_name.split(".")[1]]) as channel:
        try:  # on the wire, every kind of call is a stream both ways
            next(channel.stream_stream(path)(iter([request]), **with_token(token)), None)
        except grpc.RpcError as error:
            return reason_of(error)
    return "OK"


@pytest.fixture(scope="module")
def tokens(deployment):
    add = deployment.tokens.add
    return {
        "reader": add("reader", "shop-*", access="read", plane=True),
        "stranger": add("stranger", "elsewhere", "shop"),
        "expired": add("expired", "*", expires=datetime(2020, 1, 1, tzinfo=UTC)),
    }


@pytest.fixture(scope="module")
def with_run_records(deployment):
    settings = {"APM_TOKENS_FILE": deployment.tokens.path, "APM_DATA_DIR": deployment.folder / "data"}
    with running("runner", settings) as deployment.servers["runner"]:
        yield
    del deployment.servers["runner"]


@pytest.mark.usefixtures("with_run_records")
@pytest.mark.parametrize("method", list(every_rpc()), ids=lambda method: method.name)
def test_every_rpc_refuses_a_missing_wrong_read_only_or_other_projects_token(deployment, tokens, name, method):
    for token in ("", "apm_wrong", tokens["expired"]):
        assert outcome(deployment, method, name, token) == UNAUTHENTICATED
    assert outcome(deployment, method, name, tokens["stranger"]) == DENIED
    assert (outcome(deployment, method, name, tokens["reader"]) == DENIED) != is_reading(method)
    assert outcome(deployment, method, name, deployment.tokens.admin) not in (DENIED, UNAUTHENTICATED)


@pytest.mark.parametrize("method", list(every_rpc()), ids=lambda method: method.name)
def test_the_gateway_relays_every_rpc_but_the_runners_with_the_same_rights(deployment, tokens, name, method):
    if method.containing_service.name == "RunRecordService":
        with deployment.channel("gateway") as channel, pytest.raises(grpc.RpcError) as refused:
            channel.unary_unary(f"/{method.containing_service.full_name}/{method.name}")(b"", timeout=60)
        assert refused.value.code() == grpc.StatusCode.UNIMPLEMENTED
        return
    assert outcome(deployment, method, name, "", "gateway") == UNAUTHENTICATED
    for token in (tokens["expired"], tokens["stranger"], tokens["reader"]):
        assert outcome(deployment, method, name, token, "gateway") == outcome(deployment, method, name, token)


def every_action():
    return [(tool, action) for tool in all_tools().values() for action in tool.actions.values()]


# Enough for each action to get as far as a service.
VALUES = {
    "status": "pending",
    "id": "1",
    "dependsOn": "2",
    "operationId": "project-brief-0",
    "key": "ACME-1",
    "content": "# Shop\n- Cart",
}
BESIDES = {
    "apm_plan import": ["content"],
    "apm_plan revise": ["prompt"],
    "apm_task_modify update": ["title"],
    "apm_task_modify add_subtask": ["title"],
    "apm_task_modify clear_subtasks": ["id"],
    "apm_work note": ["id", "text"],
    "plane_sync resolve": ["id"],
    "plane_sync unlink": ["id"],
    "plane_update_issue ": ["title"],
}
READING_ACTIONS = {
    "context",
    "coverage",
    "history",
    "validate",
    "why",
    "schedule",
    "graph",
    "preview",
    "inbox",
    "lint",
    "rules",
}


def arguments_for(tool, action):
    schemas = tool.input_schema()["properties"]
    names = [param.name for param in action.required] + BESIDES.get(f"{tool.name} {action.name}", [])

    def value(name):
        listed = [{"ref": "a", "title": "A"}] if schemas[name]["type"] == "array" else "text"
        return VALUES.get(name) or schemas[name].get("enum", [listed])[0]

    arguments = {name: value(name) for name in names} | ({"action": action.name} if action.name else {})
    return arguments | ({"id": "1.1"} if action.name == "remove_subtask" else {})


def only_reads(tool, action):
    saves_locally = tool.name in ("apm_task_generate", "plane_get_issue_images")
    return tool.read_only or saves_locally or action.name in READING_ACTIONS


def test_every_tool_over_http_refuses_a_missing_wrong_or_other_projects_token(deployment, tokens, name):
    refusals = {"": 401, "apm_wrong": 401, tokens["expired"]: 401, tokens["stranger"]: 403}
    with httpx.Client(trust_env=False) as http:
        for tool, action in every_action():
            params = {"name": tool.name, "arguments": arguments_for(tool, action)}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            for token, status in refusals.items():
                response = http.post(f"{deployment.url}/mcp/{name}", json=body, headers=bearer(token))
                assert response.status_code == status
                assert response.json()["error"]["code"] == {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}[status]
                assert response.headers.get("www-authenticate") == ("Bearer" if status == 401 else None)


def test_a_read_only_token_can_use_just_the_tools_that_read(deployment, tokens, remote, name, plane_team):
    remote.create("One")
    remote.create("Two")
    before = remote.data("apm_plan", "history")["changes"]
    plane_team.wire.reset()
    with deployment.agent(name, tokens["reader"]) as reader:
        for tool, action in every_action():
            _, reply = reader.server.reply(tool.name, **arguments_for(tool, action))
            is_denied = "may only read" in reply.get("error", {}).get("message", "")
            assert is_denied != only_reads(tool, action), (tool.name, action.name, reply)
    assert remote.data("apm_plan", "history")["changes"] == before
    assert not plane_team.wire.writes


@pytest.mark.parametrize(("token", "code"), [("", "UNAUTHENTICATED"), ("stranger", "PERMISSION_DENIED")])
def test_the_services_refuse_every_tool_of_a_local_gateway(deployment, tokens, name, project, token, code):
    settings = {"APM_PROJECT": name, "APM_TOKEN": tokens.get(token, ""), "PROJECT_ROOT": str(project)}
    with mcp_server(deployment.addresses | settings) as server:
        for tool, action in every_action():
            assert server.error(tool.name, **arguments_for(tool, action))["code"] == code, (tool.name, action.name)
    assert not list(project.iterdir())


def test_a_gateway_that_hosts_its_services_holds_a_token_to_its_scope(tmp_path):
    tokens = TokenFile(tmp_path / "tokens.json")
    reader = tokens.add("reader", "shop", access="read")
    with running("gateway", {"APM_TOKENS_FILE": tokens.path, "APM_DATA_DIR": tmp_path / "data"}) as gateway:
        with remote_agent(f"{gateway.address}/mcp/shop", tokens.admin) as agent:
            agent.create("Cart")
        with remote_agent(f"{gateway.address}/mcp/shop", reader) as agent:
            assert agent.get("1")["title"] == "Cart"
            assert agent.error("apm_task_modify", "create", title="No")["code"] == "PERMISSION_DENIED"


def test_a_service_with_tokens_never_uses_the_folder_that_a_caller_names(tmp_path, project):
    Agent(None, project).write_plan({"id": 1, "title": "Private"})
    private = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    tokens = TokenFile(tmp_path / "tokens.json")
    with running("task", {"APM_TOKENS_FILE": tokens.path, "XDG_DATA_HOME": tmp_path}) as task:
        with plain_channel(task.address) as channel:
            for plan, reason in [
                (PlanRef(project="shop", root=str(project)), "PLAN_NOT_FOUND"),
                (PlanRef(root=str(project)), "INVALID_ARGUMENT"),
                (PlanRef(project="../project"), "INVALID_ARGUMENT"),
                (PlanRef(project="shop", plan="other.json"), "INVALID_ARGUMENT"),
            ]:
                with pytest.raises(grpc.RpcError) as refused:
                    TaskServiceStub(channel).GetPlan(GetPlanRequest(plan=plan), **with_token(tokens.admin))
                assert reason_of(refused.value)[1] == reason
        settings = {"APM_TASK_ADDR": task.address, "APM_TOKEN": tokens.admin, "APM_PROJECT": "acme/shop"}
        with mcp_server(settings) as server:
            assert Agent(server, project).create("Shared") == "1"
    assert "Shared" in (tmp_path / "agentpm/projects/acme+shop/apm-artifacts/artifacts.json").read_text()
    assert {path: path.read_bytes() for path in project.rglob("*") if path.is_file()} == private


def test_the_history_names_the_token_whatever_the_caller_claims(deployment, name):
    token = deployment.tokens.add("ci", name)
    with deployment.agent(name, token) as agent, deployment.channel("task") as channel:
        agent.create()
        metadata = [*bearer(token).items(), ("x-apm-actor", "admin")]
        WorkServiceStub(channel).AddNote(
            AddNoteRequest(plan=PlanRef(project=name), id="1", text="Hi"), metadata=metadata
        )
        agent.call("apm_work", "claim", agent="boss")
        claimer, newest, oldest = (change["actor"] for change in agent.data("apm_plan", "history")["changes"])
    assert (claimer, newest) == ("ci (boss)", "ci (admin)")
    assert oldest.startswith("ci (")


def test_a_token_undoes_its_own_latest_change_from_any_connection(deployment, name):
    mine, theirs = (deployment.tokens.add(each, name) for each in ("mine", "theirs"))
    for token, title in ((mine, "Mine"), (theirs, "Theirs")):
        with deployment.agent(name, token) as agent:
            agent.create(title)
    with deployment.agent(name, mine) as agent:
        assert agent.data("apm_plan", "undo")["undone"]["summary"] == 'added 1 "Mine"'
        assert agent.error("apm_plan", "undo")["code"] == "CHANGE_NOT_FOUND"


def test_nobody_is_let_in_while_the_file_of_tokens_is_damaged(deployment, name):
    method = next(method for method in every_rpc() if method.name == "GetPlan")
    whole = deployment.tokens.path.read_bytes()
    try:
        deployment.tokens.path.write_bytes(whole[:40])
        assert outcome(deployment, method, name, deployment.tokens.admin)[1] == "NOT_CONFIGURED"
        refusal = httpx.post(f"{deployment.url}/mcp/{name}", json={}, headers=bearer("unknown"), trust_env=False)
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (503, "NOT_CONFIGURED")
        assert deployment.tokens.path.name not in refusal.text
    finally:
        deployment.tokens.path.write_bytes(whole)
    assert outcome(deployment, method, name, deployment.tokens.admin)[1] == "PLAN_NOT_FOUND"
