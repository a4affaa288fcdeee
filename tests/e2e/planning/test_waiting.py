"""No call outlasts the wait limit, whatever is slow. The task service's replies are held at the wire."""

import asyncio
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from apm_errors import ApmError
from apm_gateway.toolkit.call import Call, Gateway
from apm_gateway.tools.common import operations
from tests.e2e.planning.steps import CREATE, LONG_PRD, MODIFY, PRD, ended, result_of, titles, warned
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server, task
from tests.support.services import running


class Relay(grpc.GenericRpcHandler):
    """Stands between a server and its task service."""

    def __init__(self, channel):
        self._channel = channel
        self._open = threading.Event()
        self._open.set()
        self.methods = []
        self.before_writes = []  # things to do, one before each batch of changes is passed on

    def service(self, details):
        def forward(request, context):
            self.methods.append(details.method.rpartition("/")[2])
            assert self._open.wait(60)
            if details.method.endswith("ApplyChanges") and self.before_writes:
                self.before_writes.pop()()
            try:
                yield from self._channel.unary_stream(details.method)(request, metadata=details.invocation_metadata)
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.unary_stream_rpc_method_handler(forward)

    @contextmanager
    def held(self):
        self._open.clear()
        try:
            yield
        finally:
            self._open.set()


@pytest.fixture(scope="module")
def relayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relayed")
    # A git that never lists the files of a repository that holds a file named "slow".
    (folder / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *ls-files*) test -e slow && exec sleep 60;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    (folder / "git").chmod(0o755)
    with (
        running("task", listen=f"unix:{folder}/task") as service,
        grpc.insecure_channel(service.address) as channel,
        ThreadPoolExecutor(8) as pool,
    ):
        wire = grpc.server(pool, [relay := Relay(channel)])
        wire.add_insecure_port(address := f"unix:{folder}/relay")
        wire.start()
        env = {"APM_TASK_ADDR": address, "APM_WAIT_SECONDS": "0.1", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
        with mcp_server(env) as server:
            yield server, relay
        wire.stop(None).wait()


@pytest.fixture
def hasty(relayed, project):
    return Agent(relayed[0], project)


@pytest.fixture
def relay(relayed):
    relayed[1].methods.clear()
    return relayed[1]


def finished(agent, reply):
    return result_of(agent, reply["operationId"]) if reply.get("status") == "running" else reply


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        (MODIFY, {"action": "expand", "id": "1"}, "workOrder"),
        (MODIFY, {"action": "expand_all"}, "workOrder"),
        (MODIFY, {"action": "update", "id": "1", "prompt": "More"}, "workOrder"),
        ("apm_complexity_node", {}, "report"),
        ("apm_plan", {"action": "revise", "prompt": "Less"}, "workOrder"),
        ("apm_plan", {"action": "revise", "content": PRD}, "added"),
        ("apm_plan", {"action": "submit", "tasks": [{"title": "Cart"}]}, "added"),
        ("apm_plan", {"action": "submit", "tasks": [{"title": "Cart"}], "dryRun": True}, "added"),
    ],
)
def test_a_call_is_answered_before_the_plan_is_read_and_a_repeat_joins_it(hasty, relay, tool, arguments, expected):
    hasty.write_plan(task("1"))
    with relay.held():
        first, again = hasty.call(tool, **arguments), hasty.call(tool, **arguments)
    assert (first["status"], first["nextAction"]) == ("running", "check_operation_status")
    assert again["operationId"] == first["operationId"]
    assert result_of(hasty, first["operationId"])["data"][expected]


@pytest.mark.parametrize("order", [{"generate": True}, {"response": "yes"}, {"response": "yes", "stage": "review"}])
def test_generation_is_answered_before_the_document_and_the_plan_are_read(hasty, relay, order):
    with relay.held():
        first, again = (hasty.call(CREATE, content=LONG_PRD, **order) for _ in range(2))
    assert (first["isComplete"], again["operationId"]) == (True, first["operationId"])
    result = result_of(hasty, first["operationId"])
    assert (result["addedCount"], result["sessionId"]) == (4, first["sessionId"])


def test_a_fault_that_is_found_late_fails_the_operation(hasty, relay):
    hasty.write_plan(task("1"))
    with relay.held():
        late = hasty.call(MODIFY, "expand", id="9")
        assert hasty.error(CREATE, sessionId="session-0", response="yes")["code"] == "INTERVIEW_NOT_FOUND"
    assert ended(hasty, late["operationId"])["error"]["code"] == "TASK_NOT_FOUND"


def test_a_repository_that_is_slow_to_list_is_left_out(hasty):
    git(hasty.root, "init")
    (hasty.root / "slow").touch()
    started = hasty.call(CREATE, content=PRD, generate=True)
    assert warned(started, "REPOSITORY_NOT_SKETCHED")
    assert result_of(hasty, started["operationId"])["addedCount"] == 4
    assert "no-setup" not in [each["kind"] for each in hasty.data("apm_plan", "lint")["findings"]]


def test_a_service_that_never_starts_the_operation_is_an_error(monkeypatch):
    monkeypatch.setenv("APM_WAIT_SECONDS", "0")
    monkeypatch.setattr(operations, "_LEAST_SECONDS_TO_START", 0)
    with pytest.raises(ApmError, match="Repeat the call") as raised:
        asyncio.run(operations.finish(Call(Gateway(None), "", {}, []), asyncio.sleep(60)))
    assert raised.value.code == "UNAVAILABLE"


def test_an_order_about_one_task_and_its_answer_read_one_page_of_a_large_plan(hasty, relay):
    hasty.write_plan(*(task(str(n), details="word " * 4000) for n in range(1, 41)))
    order = finished(hasty, hasty.call(MODIFY, "expand", id="39"))["data"]["workOrder"]
    parts = [{"ref": "a", "title": "First"}, {"title": "Second", "dependencies": ["a"]}]
    finished(hasty, hasty.call("apm_plan", "submit", token=order["token"], parentId="39", tasks=parts))
    order = finished(hasty, hasty.call(MODIFY, "update", id="39.2", prompt="Rename it"))["data"]["workOrder"]
    finished(hasty, hasty.call("apm_plan", "submit", token=order["token"], tasks=[{"id": "39.2", "title": "Last"}]))
    assert relay.methods.count("ListTasks") == 4
    assert titles(hasty.get("39")["subtasks"]) == ["First", "Last"]


def test_a_subtask_noted_on_just_before_the_write_is_not_replaced(hasty, relay, agent):
    hasty.write_plan(task("1", subtasks=[task("1.1")]))
    order = finished(hasty, hasty.call(MODIFY, "expand", id="1", force=True))["data"]["workOrder"]
    relay.before_writes.append(lambda: agent.call("apm_work", "note", id="1.1", text="A lead"))
    answer = {"action": "submit", "token": order["token"], "parentId": "1", "tasks": [{"title": "New"}]}
    _, reply = hasty.server.reply("apm_plan", projectRoot=str(hasty.root), **answer)
    error = (ended(hasty, reply["operationId"]) if "operationId" in reply else reply)["error"]
    assert (error["code"], agent.get("1.1")["notes"][0]["text"]) == ("CONFLICT", "A lead")
