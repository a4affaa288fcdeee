"""A gateway in front of services that come and go."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp_client import Agent, mcp_server
from tests.support.services import eventually, running


@pytest.fixture(scope="module")
def cluster():
    with (
        running("task") as first,
        running("task") as second,
        mcp_server({"APM_TASK_ADDR": f"{first.address}, {second.address}"}) as server,
    ):
        yield server, first, second


@pytest.fixture
def replicas(cluster):
    return cluster[1:]


@pytest.fixture
def agent(cluster, project):
    return Agent(cluster[0], project)


def wait_until_both_serve(agent, replicas):
    before = [len(replica.logged(call="TaskService/ListTasks")) for replica in replicas]

    def both_have():
        agent.call("apm_task", "get_all")
        now = [len(replica.logged(call="TaskService/ListTasks")) for replica in replicas]
        return all(new > old for new, old in zip(now, before, strict=True))

    eventually(both_have)


def test_calls_are_spread_evenly(agent, replicas):
    task_id = agent.create()
    wait_until_both_serve(agent, replicas)
    before = [len(replica.logged(call="TaskService/GetTask")) for replica in replicas]
    for _ in range(10):
        agent.get(task_id)
    wanted = [count + 5 for count in before]
    eventually(lambda: [len(replica.logged(call="TaskService/GetTask")) for replica in replicas] == wanted)


def test_writes_in_flight_on_a_replica_that_dies_are_made_once_by_the_other(agent, replicas):
    agent.create("First")
    wait_until_both_serve(agent, replicas)
    replicas[0].signal(signal.SIGSTOP)
    with ThreadPoolExecutor(6) as pool:
        writes = [pool.submit(agent.create, f"Task {number}") for number in range(6)]
        eventually(lambda: sum(write.done() for write in writes) == 3)
        replicas[0].kill()
        assert sorted(write.result() for write in writes) == ["2", "3", "4", "5", "6", "7"]
    assert len(agent.stored()["tasks"]) == 7
    replicas[0].restart()
    wait_until_both_serve(agent, replicas)


def test_with_every_replica_down_calls_fail_at_once_and_work_when_one_is_back(agent, replicas):
    task_id = agent.create()
    assert [replica.stop() for replica in replicas] == [0, 0]
    started = time.monotonic()
    error = agent.error("apm_task", "get_single", id=task_id)
    assert time.monotonic() - started < 5  # the deadline is 60 s
    assert (error["code"], error["details"]["service"]) == ("UNAVAILABLE", "task")
    replicas[1].restart()
    assert agent.get(task_id)["id"] == task_id
    replicas[0].restart()
