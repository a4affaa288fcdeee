"""The median latency of each call through `agentpm serve`, warm and right after a write.

python -m benchmarks.latency
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient
from benchmarks.trials import bare_write

MOST_TASKS = 100_000


def measure(size: int, rounds: int, history: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        size = min(size, MOST_TASKS - rounds - 1)  # leaving room for those that it creates
        plan = write_plan(root, generated_tasks(size))
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        samples: dict[str, list[float]] = defaultdict(list)
        with StdioClient(env={"PROJECT_ROOT": folder}) as client:
            client.call("apm_task", action="get_single", id=1)
            samples["spawn to first result"].append((time.perf_counter() - client.spawned_at) * 1000)
            for number in range(history):
                client.call("apm_task_modify", action="update", id=number % size + 1, details=f"Edit {number}")
            _round(client, size, 0, defaultdict(list))
            for number in range(1, rounds + 1):
                _round(client, size, number, samples)
                samples["bare write and fsync"].append(bare_write(plan))
            samples["peak memory, MB"].append(client.memory_mb())
            for _ in range(3):
                plan.write_bytes(plan.read_bytes().replace(b'"title": "Task', b'"title": "A task', 1))
                samples["get after an edit by hand"].append(
                    client.call("apm_task", action="get_single", id=1).milliseconds
                )
            client.stop()
    return {name: statistics.median(values) for name, values in samples.items()}


def _round(client: StdioClient, size: int, number: int, samples: dict[str, list[float]]) -> None:
    def timed(name: str, tool: str, action: str, **arguments: object) -> dict:
        result = client.call(tool, action=action, **arguments)
        samples[name].append(result.milliseconds)
        return result.reply["data"]

    # Every read follows a write, so that no answer is merely remembered.
    subject = size - number
    timed("status change", "apm_task_modify", "update_status", id=subject, status="deferred")
    timed("get", "apm_task", "get_single", id=subject)
    timed("status change", "apm_task_modify", "update_status", id=subject, status="pending")
    timed("next", "apm_task", "get_next")
    created = timed("create", "apm_task_modify", "create", title=f"New {number}")["task"]["id"]
    timed("first page of a list", "apm_task", "get_all")
    timed("add dependency", "apm_dependencies", "add", id=subject, dependsOn=created)
    timed("validate", "apm_dependencies", "validate")
    claimed = timed("claim", "apm_work", "claim", agent="benchmark")
    timed(
        "complete", "apm_work", "complete", id=claimed["task"]["id"], claimId=claimed["claim"]["claimId"], text="Done"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 10_000, MOST_TASKS])
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--history", type=int, default=0, help="how many changes to make first")
    options = parser.parse_args()
    results = {size: measure(size, options.rounds, options.history) for size in options.sizes}
    print(f"| Median, ms | {' | '.join(f'{size:,} tasks' for size in results)} | Steepest step |")
    print(f"|---{'|--:' * (len(results) + 1)}|")
    for name in results[options.sizes[0]]:
        figures = [each[name] for each in results.values()]
        steepest = max((larger / smaller for smaller, larger in pairwise(figures)), default=1)
        print(f"| {name} | {' | '.join(f'{each:,.1f}' for each in figures)} | {steepest:.1f} times |")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
