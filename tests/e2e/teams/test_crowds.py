"""Servers that meet more callers at once than they have threads, connections or open files for."""

import signal
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import grpc
import psycopg
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from apm_contracts.task.v1 import task_service_pb2 as task_pb
from apm_contracts.task.v1.work_service_pb2 import ClaimTaskRequest
from apm_postgres.locks import lock
from tests.support.mcp_client import AGENTPM
from tests.support.postgres import shared_postgres
from tests.support.services import plain_channel, running
from tests.support.task_replica import TaskReplica

SHOP, BLOG = {"project": "shop"}, {"project": "blog"}


def add_tasks(replica, plan, count):
    changes = [{"create_task": {"fields": {"title": f"Task {number}"}}} for number in range(count)]
    replica.tasks.ApplyChanges(task_pb.ApplyChangesRequest(plan=plan, changes=changes, create_plan=True), timeout=10)


def test_writers_who_wait_for_a_plan_hold_nobody_else_up_and_are_told_in_time_if_they_must_give_up():
    url = shared_postgres().new_database()
    with TaskReplica(url) as replica, psycopg.connect(url) as other_replica:
        add_tasks(replica, SHOP, 101)
        lock(other_replica, "plan", "shop", "")
        crowd = [replica.work.ClaimTask.future(ClaimTaskRequest(plan=SHOP, agent=f"a{n}")) for n in range(100)]
        with pytest.raises(grpc.RpcError, match="Nothing was changed") as refused:
            replica.work.ClaimTask(ClaimTaskRequest(plan=SHOP, agent="hasty"), timeout=4)
        assert refused.value.code() == grpc.StatusCode.ABORTED
        assert replica.tasks.GetTask(task_pb.GetTaskRequest(plan=SHOP, id="1"), timeout=10).task.title == "Task 0"
        add_tasks(replica, BLOG, 1)
        assert not any(call.done() for call in crowd)
        other_replica.rollback()
        assert len({call.result().task.id for call in crowd}) == 100
        assert replica.work.ClaimTask(ClaimTaskRequest(plan=SHOP, agent="last")).task.id == "101"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open files")
def test_the_gateway_holds_more_connections_than_the_limit_that_it_started_with(tmp_path):
    limited = ["sh", "-c", 'ulimit -S -n 64 && exec "$@"', "sh", *AGENTPM]
    with running("gateway", {"APM_DATA_DIR": tmp_path}, command=limited) as gateway, ExitStack() as kept:
        for _ in range(100):
            connection = kept.enter_context(
                closing(HTTPConnection(gateway.address.removeprefix("http://"), timeout=20))
            )
            connection.request("GET", "/healthz")
            assert connection.getresponse().status == 200


@pytest.mark.skipif(sys.platform == "win32", reason="Windows can't suspend a process")
def test_none_of_a_burst_is_dropped_before_the_service_has_seen_it():
    with running("task") as service, plain_channel(service.address) as channel:
        check = HealthStub(channel).Check
        check(HealthCheckRequest())
        service.signal(signal.SIGSTOP)
        burst = [check.future(HealthCheckRequest()) for _ in range(1_500)]
        service.signal(signal.SIGCONT)
        assert {call.code() for call in burst} == {grpc.StatusCode.OK}
