"""Many agents on one plan: how long they wait for each other, and how good the order of claims is.

python -m benchmarks.agents
"""

import argparse
import heapq
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Priority, Status, Task
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.lifecycle import take
from apm_task.domain.work.readiness import next_task, task_to_claim
from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient

Picker = Callable[[Plan], Task | None]


def contention(agents: int, size: int) -> None:
    """Drain a plan with a server process for each agent, none of which pauses between calls."""
    together = threading.Barrier(agents + 1)

    def work(number: int) -> tuple[list[float], int]:
        waits, completed = [], 0
        with StdioClient(env={"PROJECT_ROOT": folder}) as client:
            client.call("apm_task", action="get_next")
            together.wait()
            while True:
                claimed = client.call("apm_work", action="claim", agent=f"agent {number}")  # raises on any error
                waits.append(claimed.milliseconds)
                data = claimed.reply["data"]
                if data["task"]:
                    report = {"id": data["task"]["id"], "claimId": data["claim"]["claimId"], "text": "Done"}
                    waits.append(client.call("apm_work", action="complete", **report).milliseconds)
                    completed += 1
                elif data["waitingOn"]["reason"] == "ALL_DONE":
                    return waits, completed
                else:
                    time.sleep(0.1)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(agents) as pool:
        write_plan(Path(folder), generated_tasks(size, done_share=0))
        running = pool.map(work, range(agents))
        together.wait()
        start = time.perf_counter()
        results = list(running)
        seconds = time.perf_counter() - start
    waits = sorted(wait for own, _ in results for wait in own)
    shares = [completed for _, completed in results]
    print(
        f"{agents} agents completed {sum(shares):,} tasks in {seconds:.0f} s, from {min(shares)} to {max(shares)} each."
    )
    median, slow = waits[len(waits) // 2], waits[len(waits) * 99 // 100]
    print(f"Calls: median {median:,.0f} ms, 99th percentile {slow:,.0f} ms, longest {waits[-1]:,.0f} ms.")


def layered_graph(seed: int, size: int, priorities: list[Priority]) -> list[Task]:
    """Tasks of complexity 1 to 10, with up to two dependencies each among the 40 before them."""
    chance = random.Random(seed)
    return [
        Task(
            id=str(number),
            uid=f"u{number}",
            title="",
            priority=chance.choice(priorities),
            complexity=chance.randint(1, 10),
            dependencies=tuple(
                {
                    str(chance.randint(max(1, number - 40), number - 1))
                    for _ in range(chance.randint(0, 2))
                    if number > 1
                }
            ),
        )
        for number in range(1, size + 1)
    ]


def finishing_time(tasks: list[Task], agents: int, pick: Picker) -> int:
    """Simulate agents that take a task's complexity in time to finish it."""
    plan, now = Plan(), 0
    plan.replace_tasks(tasks)
    running: list[tuple[int, str]] = []
    while True:
        while len(running) < agents and (task := pick(plan)):
            take(plan, task, "agent", 1, 0)
            heapq.heappush(running, (now + task.complexity, task.uid))
        if not running:
            return now
        now = running[0][0]
        while running and running[0][0] == now:
            uid = heapq.heappop(running)[1]
            plan.set_claim(uid, None)
            plan.put(replace(plan.get(uid), status=Status.DONE))


def lower_bound(tasks: list[Task], agents: int) -> float:
    ends: dict[str, int] = {}
    for task in tasks:
        ends[task.id] = task.complexity + max((ends[each] for each in task.dependencies), default=0)
    return max(*ends.values(), sum(task.complexity for task in tasks) / agents)


def claim_order(agents: int, size: int, graphs: int) -> None:
    pickers: dict[str, Picker] = {
        "claim": lambda plan: task_to_claim(plan, TaskFilter(), 0),
        "priority, then id": lambda plan: next_task(plan, TaskFilter(), 0)[0],
    }
    for name, priorities in (("equal", [Priority.MEDIUM]), ("random", list(Priority))):
        plans = [layered_graph(seed, size, priorities) for seed in range(graphs)]
        for order, pick in pickers.items():
            ratio = statistics.mean(finishing_time(each, agents, pick) / lower_bound(each, agents) for each in plans)
            print(f"{agents} agents, {size} tasks, {name} priorities, {order}: {ratio:.3f} times the lower bound.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=32, help="0 skips the contended run")
    parser.add_argument("--tasks", type=int, default=1_000)
    options = parser.parse_args()
    claim_order(agents=8, size=100, graphs=50)
    if options.agents:
        contention(options.agents, options.tasks)


if __name__ == "__main__":
    main()
