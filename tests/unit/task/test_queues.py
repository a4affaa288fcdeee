"""The order in which a plan's calls run, and which of them are refused."""

import asyncio
from collections import deque
from functools import partial
from types import SimpleNamespace

import pytest

from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest, GetTaskRequest
from apm_contracts.task.v1.work_service_pb2 import ClaimTaskRequest, CompleteTaskRequest
from apm_errors import ApmError, Code
from apm_task.adapters.grpc import threads
from apm_task.adapters.grpc.queues import Queues


class Bench:
    """Queues whose threads run only when they are told to, and whose clock moves by what each call is said to cost."""

    def __init__(self, loop):
        self._loop, self._now = loop, 0
        self.begun, self.done = deque(), []
        self.queues = self.new_queues(1)

    def new_queues(self, width):
        pool = SimpleNamespace(submit=lambda *call: self.begun.append(partial(*call)))
        return Queues(pool, width, clock=lambda: self._now)

    def work(self, name, cost=1, error=None):
        self._now += cost
        self.done.append(name)
        if error:
            raise ApmError(error, "No.")
        return name

    def send(self, name, *, plan="shop", patience=None, **how):
        """A call's kind is its name's first letter."""
        return self.start(self.queues.run(plan, name[0], partial(self.work, name, **how), patience))

    def start(self, call):
        task = self._loop.create_task(call)
        self.settle(turns=1)
        return task

    def settle(self, turns=10):
        for _ in range(turns):
            self._loop.stop()
            self._loop.run_forever()

    def serve(self, most=1_000):
        for _ in range(most):
            if self.begun:
                self.begun.popleft()()
        self.settle()
        return " ".join(self.done)


@pytest.fixture
def bench():
    with asyncio.Runner() as runner:
        yield Bench(runner.get_loop())


def test_a_crowd_takes_one_thread_and_is_served_in_order(bench):
    calls = [bench.send(f"c{number}") for number in range(20)]
    assert len(bench.begun) == 1
    bench.serve()
    assert [call.result() for call in calls] == bench.done == [f"c{number}" for number in range(20)]
    assert not bench.queues._queues


def test_another_plan_does_not_wait_for_the_crowd(bench):
    for name in ("c1", "c2", "c3"):
        bench.send(name)
    bench.send("c9", plan="blog")
    assert bench.serve() == "c1 c9 c2 c3"


def test_kinds_of_call_get_equal_time(bench):
    for name in ("c1", "c2", "c3"):
        bench.send(name, cost=3)
    for name in ("d1", "d2", "d3", "d4", "d5"):
        bench.send(name, cost=1)
    assert bench.serve() == "c1 d1 d2 d3 c2 d4 d5 c3"


def test_a_kind_that_was_idle_has_saved_no_time_up(bench):
    for number in range(1, 7):
        bench.send(f"c{number}")
    bench.serve(3)
    for name in ("d1", "d2", "d3"):
        bench.send(name)
    assert bench.serve() == "c1 c2 c3 c4 d1 c5 d2 c6 d3"


def test_a_call_that_waits_too_long_or_whose_caller_left_is_never_made(bench):
    first, late, left, last = bench.send("c1"), bench.send("c2", patience=0), bench.send("c3"), bench.send("c4")
    left.cancel()
    bench.settle()
    assert (late.exception().code, "Nothing was changed" in late.exception().message) == ("BUSY", True)
    assert (bench.serve(), first.result(), last.result()) == ("c1 c4", "c1", "c4")


def test_a_call_that_has_begun_is_not_refused_and_keeps_its_place(bench):
    def work():
        bench.settle()  # in which its patience ends
        bench.send("c2")
        return len(bench.begun)

    call = bench.start(bench.queues.run("shop", "c", work, patience=0))
    bench.serve()
    assert (call.result(), bench.done) == (0, ["c2"])


def test_those_who_waited_all_through_a_stuck_call_share_its_answer(bench):
    def stuck():
        calls.append(bench.send("c3"))
        bench.work("c1", error=Code.BUSY)

    calls = [bench.start(bench.queues.run("shop", "c", stuck)), bench.send("c2")]
    assert bench.serve() == "c1 c3"
    assert [call.exception() and call.exception().code for call in calls] == ["BUSY", "BUSY", None]


def test_any_other_failure_is_its_callers_alone(bench):
    failed, following = bench.send("c1", error=Code.CONFLICT), bench.send("c2")
    bench.serve()
    assert (failed.exception().code, following.result()) == ("CONFLICT", "c2")


def test_reads_previews_renewals_and_reports_pass_those_who_seek_work(bench, monkeypatch):
    monkeypatch.setattr(threads, "_WRITES", bench.new_queues(1))
    monkeypatch.setattr(threads, "_READS", bench.new_queues(2))
    requests = {f"claim{number}": ClaimTaskRequest() for number in (1, 2, 3)} | {
        "renew": ClaimTaskRequest(claim_id="claim-1"),
        "complete": CompleteTaskRequest(claim_id="claim-2"),
        "get": GetTaskRequest(),
        "preview": ApplyChangesRequest(dry_run=True),
    }
    for name, request in requests.items():
        bench.start(threads.in_turn(request, partial(bench.work, name)))
    assert bench.serve() == "claim1 get preview renew complete claim2 claim3"
