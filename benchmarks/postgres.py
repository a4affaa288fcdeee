"""Time the task service on PostgreSQL with a large plan, and count its claims a second.

    ./run python -m benchmarks.postgres

It starts a throwaway PostgreSQL that syncs every commit, and calls replicas of the service over gRPC on loopback.
It runs on Linux.
"""

import argparse
import os
import random
import statistics
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import task_service_pb2 as task_pb
from apm_contracts.task.v1 import work_service_pb2 as work_pb
from apm_contracts.task.v1.task_pb2 import STATUS_DEFERRED
from tests.support.postgres import running_postgres
from tests.support.task_replica import TaskReplica

BATCH = 5_000
CLIENTS = 16


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--width", type=int, default=1_000, help="how many tasks are ready at the start")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_"))]:
        del os.environ[name]
    plan = PlanRef(project="benchmark")
    print(f"{options.tasks:,} tasks, {options.width:,} ready, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with running_postgres(durable=True) as server:
        url = server.new_database()
        with TaskReplica(url) as first, TaskReplica(url) as second:
            print(f"storing the plan: {seconds_for(partial(fill, first, plan, options.tasks, options.width)):.1f} s")
            print(f"a new replica's first get: {seconds_for(partial(get, second, plan, 1)):.1f} s")
            print(f"its first claim: {seconds_for(partial(claim, second, plan)):.1f} s")
            finish(first, plan, claim(first, plan))
            time_calls([first], plan, options)
            time_calls([first, second], plan, options)
            for replicas in ([first], [first, second]):
                count_claims(replicas, plan, options.seconds)
    print(f"load {os.getloadavg()[0]:.1f}")


def fill(replica, plan, count, width):
    """Layers of `width` tasks, each of which needs one to three of the layer before."""
    chance = random.Random(1)
    for start in range(0, count, BATCH):
        request = task_pb.ApplyChangesRequest(plan=plan, create_plan=True)
        for index in range(start, min(start + BATCH, count)):
            fields = request.changes.add().create_task.fields
            fields.title = f"Build part {index + 1}"
            fields.description = "What this part does, and for whom. " * 3
            fields.details = "How to go about it, step by step. " * 8
            if layer := index // width:
                needed = chance.sample(range((layer - 1) * width, layer * width), chance.randint(1, 3))
                fields.dependencies.ids.extend(str(each + 1) for each in needed)
        replica.tasks.ApplyChanges(request)


def time_calls(replicas, plan, options):
    """With two replicas the calls alternate, so each write starts by catching up with the other's."""
    chance, granted = random.Random(len(replicas)), []
    steps = {
        "get": lambda replica: get(replica, plan, chance.randint(1, options.tasks)),
        "status change": lambda replica: defer(replica, plan, chance.randint(options.tasks // 2, options.tasks)),
        "claim": lambda replica: granted.append(claim(replica, plan)),
        "complete": lambda replica: finish(replica, plan, granted.pop()),
    }
    times, used = defaultdict(list), defaultdict(list)
    for run in range(options.runs):
        for turn, (name, step) in enumerate(steps.items(), run):
            replica = replicas[turn % len(replicas)]
            before = processor_seconds(replica)
            times[name].append(1000 * seconds_for(partial(step, replica)))
            used[name].append(1000 * (processor_seconds(replica) - before))
    for name in steps:
        processor = f"{statistics.median(used[name]):.1f} ms of the replica's processor time"
        print(f"{len(replicas)} replicas, {name}: {spread(times[name])}; {processor}")


def count_claims(replicas, plan, seconds):
    def work(number):
        replica, times = replicas[number % len(replicas)], []
        while (began := time.perf_counter()) < end:
            granted = claim(replica, plan)
            times.append(1000 * (time.perf_counter() - began))
            finish(replica, plan, granted)
        return times

    start = time.perf_counter()
    end = start + seconds
    with ThreadPoolExecutor(CLIENTS) as pool:
        times = [each for client in pool.map(work, range(CLIENTS)) for each in client]
    rate = len(times) / (time.perf_counter() - start)
    print(f"{len(replicas)} replicas, {CLIENTS} clients: {rate:.0f} claims and completions a second; {spread(times)}")


def get(replica, plan, number):
    replica.tasks.GetTask(task_pb.GetTaskRequest(plan=plan, id=str(number)))


def defer(replica, plan, number):
    change = {"update_task": {"id": str(number), "fields": {"status": STATUS_DEFERRED}}}
    replica.tasks.ApplyChanges(task_pb.ApplyChangesRequest(plan=plan, request_id=uuid.uuid4().hex, changes=[change]))


def claim(replica, plan):
    granted = replica.work.ClaimTask(work_pb.ClaimTaskRequest(plan=plan, request_id=uuid.uuid4().hex, agent="agent"))
    assert granted.HasField("task"), "Nothing is ready: use more --tasks or a greater --width."
    return granted


def finish(replica, plan, granted):
    request = work_pb.CompleteTaskRequest(plan=plan, id=granted.task.id, claim_id=granted.claim.claim_id, text="Done.")
    request.request_id = uuid.uuid4().hex
    replica.work.CompleteTask(request)


def seconds_for(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def processor_seconds(replica):
    """Unlike the time that a call takes, this hardly grows on a busy machine."""
    return time.clock_gettime(~replica.pid << 3 | 2)  # Linux's clock_getcpuclockid, which Python lacks


def spread(milliseconds):
    return f"median {statistics.median(milliseconds):.1f} ms, p95 {statistics.quantiles(milliseconds, n=20)[-1]:.1f} ms"


if __name__ == "__main__":
    main()
