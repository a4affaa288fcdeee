"""How the HTTP gateway takes a burst."""

import asyncio

import pytest

from apm_contracts.task.v1.task_service_pb2 import GetTaskRequest, GetTaskResponse
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_gateway.mcp.pacing import paced
from apm_rpc.client import Connections
from apm_rpc.handlers import Handler
from apm_rpc.in_process import in_process
from apm_rpc.methods import method_at


def test_the_first_of_a_burst_are_answered_before_the_last_are_begun_and_a_slow_one_holds_none_up():
    events = []

    async def burst():
        last_done = asyncio.Event()

        async def app(number, _receive, _send):
            events.append(("begun", number))
            for _ in range(5):
                await (asyncio.sleep(0) if number else last_done.wait())
            events.append(("answered", number))
            if number == 49:
                last_done.set()

        answer = paced(app)
        await asyncio.gather(*(answer(number, None, None) for number in range(50)))

    asyncio.run(burst())
    assert [number for what, number in events if what == "answered"] == [*range(1, 50), 0]
    assert events.index(("answered", 1)) < events.index(("begun", 30))


@pytest.mark.parametrize(("waited", "left"), [(0, 60), (20, 40), (300, 10)])
def test_the_wait_to_get_in_counts_against_the_time_that_a_service_is_given(waited, left):
    given = []

    async def get_task(_request, context):
        given.append(context.time_remaining())
        return GetTaskResponse()

    async def app(*_):
        connections = Connections({"task": in_process(lambda path: Handler(method_at(path), get_task))})
        await TaskServiceStub(connections.channel("task")).GetTask(GetTaskRequest())

    asyncio.run(paced(app, iter([0, waited]).__next__)({}, None, None))
    assert left - 5 < given[0] <= left
