"""What a caller does when a call took effect but its answer was lost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.change_pb2 import Change, CreateTask, TaskFields
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest, StreamGraphRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_errors import ApmError
from apm_rpc.caller import Caller
from apm_rpc.client import Connections


class LossyProxy(grpc.GenericRpcHandler):
    """Passes each call on, and loses the first answers."""

    def __init__(self, channel):
        self._channel = channel
        self.calls, self.losses = 0, 1

    def service(self, details):
        def forward(request, context):
            self.calls += 1
            responses = list(self._channel.unary_stream(details.method)(request, metadata=details.invocation_metadata))
            if self.calls <= self.losses:
                context.abort(grpc.StatusCode.UNAVAILABLE, "The connection was reset")
            yield from responses

        return grpc.unary_stream_rpc_method_handler(forward)


@pytest.fixture
def proxy(deployment):
    async def calling(call):
        connections = Connections({"task": address}, Caller(token=deployment.tokens.admin))
        try:
            return await call(TaskServiceStub(connections.channel("task")))
        finally:
            await connections.close()

    with deployment.channel("task") as channel, ThreadPoolExecutor(2) as pool:
        proxy = LossyProxy(channel)
        server = grpc.server(pool, [proxy])
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        proxy.run = lambda call: asyncio.run(calling(call))
        server.start()
        yield proxy
        server.stop(None).wait()


def creating(project, request_id):
    change = Change(create_task=CreateTask(fields=TaskFields(title="Cart")))
    request = ApplyChangesRequest(
        plan=PlanRef(project=project), request_id=request_id, changes=[change], create_plan=True
    )
    return lambda tasks: tasks.ApplyChanges(request)


def test_a_write_with_a_request_id_is_sent_again_and_made_once(proxy, remote, name):
    assert proxy.run(creating(name, "first")).change_id
    assert proxy.calls == 2
    assert len(remote.data("apm_task", "get_all")["tasks"]) == 1


def test_a_write_without_one_is_not_sent_again(proxy, name):
    with pytest.raises(ApmError, match="see whether it took effect"):
        proxy.run(creating(name, ""))
    assert proxy.calls == 1


def test_a_stream_that_gave_nothing_is_asked_for_again(proxy, remote, name):
    async def graph(tasks):
        parts = tasks.StreamGraph(StreamGraphRequest(plan=PlanRef(project=name)))
        return [node.title async for part in parts for node in part.nodes]

    remote.create("Cart")
    assert proxy.run(graph) == ["Cart"]
    assert proxy.calls == 2


def test_retries_come_to_an_end(proxy, name):
    proxy.losses = 100
    with pytest.raises(ApmError) as failed:
        proxy.run(creating(name, "first"))
    assert failed.value.code == "UNAVAILABLE"
    assert 2 <= proxy.calls <= 6
