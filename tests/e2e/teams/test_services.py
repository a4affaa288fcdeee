"""A service as other programs see it: health, reflection, statuses, deadlines, watches and stopping."""

import asyncio
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import filelock
import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.change_pb2 import AddDependency, Change, CreateTask, TaskFields
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_errors import ApmError
from apm_rpc import client
from apm_workspace.layout import locate
from benchmarks.stdio_client import StdioClient
from tests.e2e.teams.deployment import held_port, reason_of, with_token
from tests.support.http_client import remote_agent
from tests.support.services import eventually, is_serving, plain_channel, running


def creation(plan, title="A task"):
    change = Change(create_task=CreateTask(fields=TaskFields(title=title)))
    return pb.ApplyChangesRequest(plan=plan, changes=[change], create_plan=True)


@pytest.mark.parametrize(
    ("name", "service"),
    [
        ("task", "apm_contracts.task.v1.WorkService"),
        ("dependency", "apm_contracts.dependency.v1.DependencyService"),
        ("brief", "apm_contracts.brief.v1.BriefService"),
        ("plane-bridge", "apm_contracts.plane.v1.PlaneService"),
    ],
)
def test_health_and_reflection_need_no_token(deployment, name, service):
    with deployment.channel(name) as channel:
        assert eventually(lambda: is_serving(channel) and is_serving(channel, service))
        reflection = ProtoReflectionDescriptorDatabase(channel)
        assert service in reflection.get_services()
        assert reflection.FindFileContainingSymbol(service).service[0].method


def test_a_failure_has_a_status_and_a_stable_reason(deployment, remote, name):
    remote.create()
    plan = PlanRef(project=name)
    circle = Change(add_dependency=AddDependency(id="1", depends_on="1"))
    with deployment.channel("task") as channel:
        tasks = TaskServiceStub(channel)
        for rpc, request, expected in [
            (tasks.GetTask, pb.GetTaskRequest(plan=plan, id="9"), ("NOT_FOUND", "TASK_NOT_FOUND")),
            (tasks.GetPlan, pb.GetPlanRequest(plan=PlanRef(project="none")), ("NOT_FOUND", "PLAN_NOT_FOUND")),
            (tasks.ApplyChanges, creation(plan, title=""), ("INVALID_ARGUMENT", "INVALID_ARGUMENT")),
            (tasks.ApplyChanges, creation(plan, title="x" * 2**21), ("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED")),
            (
                tasks.ApplyChanges,
                pb.ApplyChangesRequest(plan=plan, changes=[circle]),
                ("FAILED_PRECONDITION", "CIRCULAR_DEPENDENCY"),
            ),
        ]:
            with pytest.raises(grpc.RpcError) as failed:
                rpc(request, **with_token(deployment.tokens.admin))
            assert reason_of(failed.value) == expected


def error_of_a_call(address, call):
    async def calling():
        connections = client.Connections({"task": address})
        try:
            await call(TaskServiceStub(connections.channel("task")))
        finally:
            await connections.close()

    with pytest.raises(ApmError) as failed:
        asyncio.run(calling())
    return failed.value


def test_a_call_that_sets_no_deadline_gets_one(project, monkeypatch):
    monkeypatch.setattr(client, "DEFAULT_DEADLINE_SECONDS", 0.3)
    monkeypatch.setattr(client, "_SHORTEST_DEADLINE_SECONDS", 0)
    plan = PlanRef(root=str(project))
    with running("task") as task, filelock.FileLock(locate(project).make_state_dir() / "plan.lock"):
        assert (
            error_of_a_call(task.address, lambda tasks: tasks.ApplyChanges(creation(plan))).code == "DEADLINE_EXCEEDED"
        )


def test_an_address_that_never_answers_is_unavailable_long_before_the_deadline():
    with held_port() as silent:
        started = time.monotonic()
        error = error_of_a_call(
            f"127.0.0.1:{silent.getsockname()[1]}", lambda tasks: tasks.GetPlan(pb.GetPlanRequest())
        )
    assert error.code == "UNAVAILABLE"
    assert time.monotonic() - started < 15


def test_with_one_service_down_its_tools_are_unavailable_and_the_others_work(deployment, remote):
    remote.create("Cart")
    assert remote.call("apm_dependencies", "validate")["success"]
    assert deployment.servers["dependency"].stop() == 0
    try:
        error = remote.error("apm_dependencies", "validate")
        assert (error["code"], error["details"]["service"]) == ("UNAVAILABLE", "dependency")
        assert remote.get("1")["title"] == "Cart"
        assert remote.call("plane_whoami")
    finally:
        deployment.servers["dependency"].restart()
    assert remote.call("apm_dependencies", "validate")["success"]


def test_a_watch_gives_the_plan_then_each_change_until_its_token_is_revoked(deployment, remote, name):
    token = deployment.tokens.add("watcher", name, access="read")
    with deployment.channel("task") as channel:
        watch = TaskServiceStub(channel).WatchPlan(pb.WatchPlanRequest(plan=PlanRef(project=name)), **with_token(token))
        assert not next(watch).tasks
        for title in ("Cart", "Blog"):
            remote.create(title)
            [added] = next(watch).tasks
            assert added.title == title
        remote.call("apm_work", "claim", agent="worker", id="1")
        [claimed] = next(watch).tasks
        assert (claimed.id, claimed.claim.agent, claimed.claim.claim_id) == ("1", "worker", "")
        remote.call("apm_task_modify", "delete", id="2")
        assert list(next(watch).removed_uids) == [added.uid]
        deployment.tokens.revoke("watcher")
        remote.create("Private")
        with pytest.raises(grpc.RpcError) as ended:
            next(watch)
    assert reason_of(ended.value)[1] == "UNAUTHENTICATED"


def has_open(server, name):
    with suppress(FileNotFoundError):  # one was closed meanwhile
        return any(each.readlink().name == name for each in Path(f"/proc/{server.pid}/fd").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="sees in /proc that the call has arrived")
def test_on_sigterm_both_servers_finish_the_calls_in_flight_and_watches_end(tmp_path):
    with (
        running("task", {"APM_DATA_DIR": tmp_path}) as task,
        running("gateway", {"APM_TASK_ADDR": task.address}) as gateway,
        remote_agent(f"{gateway.address}/mcp/shop") as agent,
        plain_channel(task.address) as channel,
        ThreadPoolExecutor() as pool,
    ):
        agent.create("First")
        watch = TaskServiceStub(channel).WatchPlan(pb.WatchPlanRequest(plan=PlanRef(project="shop")), timeout=60)
        next(watch)
        with filelock.FileLock(locate(tmp_path / "shop").state_dir / "plan.lock"):
            in_flight = pool.submit(agent.create, "In flight")
            eventually(lambda: has_open(task, "plan.lock"))
            assert agent.get("1")["title"] == "First"
            for server in (gateway, task):
                server.signal(signal.SIGTERM)
                eventually(lambda: server.logged(event="draining"))  # noqa: B023
            with pytest.raises(grpc.RpcError) as ended:
                next(watch)
            assert reason_of(ended.value) == ("UNAVAILABLE", "UNAVAILABLE")
            time.sleep(1)
            assert not in_flight.done()
        assert in_flight.result() == "2"
        assert (gateway.wait(), task.wait()) == (0, 0)
    assert not gateway.logged(level="error") + task.logged(level="error")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the socket in /proc")
def test_embedded_services_answer_only_their_own_process_and_leave_nothing_behind_when_killed(project, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    with StdioClient(env={"PROJECT_ROOT": str(project), "TMPDIR": str(scratch)}) as server:
        server.call("apm_task_modify", action="create", title="A task")
        [name] = set(re.findall(rf"@(agentpm-{server.process.pid}-\w+)", Path("/proc/net/unix").read_text()))
        with plain_channel(f"unix-abstract:{name}") as channel, pytest.raises(grpc.RpcError) as refused:
            TaskServiceStub(channel).GetPlan(pb.GetPlanRequest(plan=PlanRef(root=str(project))), timeout=30)
        assert reason_of(refused.value)[1] == "UNAUTHENTICATED"
        server.process.kill()
        server.process.wait()
    assert list(scratch.iterdir()) == []
