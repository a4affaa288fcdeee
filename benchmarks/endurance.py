"""Whether one server's memory grows: 50,000 mixed calls on a plan that stays at 10,000 tasks.

python -m benchmarks.endurance
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient


def calls(client: StdioClient, size: int) -> Iterator[object]:
    """Make one call for each item given. Half are writes, and each round leaves as much work open as it found."""
    chance = random.Random(1)

    def data(tool: str, action: str, **arguments: object) -> dict:
        return client.call(tool, action=action, **arguments).reply["data"]

    while True:
        subject = chance.randint(1, size)
        yield (created := data("apm_task_modify", "create", title="New")["task"]["id"])
        yield data("apm_task", "get_single", id=subject)
        yield data("apm_dependencies", "add", id=created, dependsOn=subject)
        yield data("apm_dependencies", "validate")
        yield (claimed := data("apm_work", "claim", agent="benchmark"))
        held = {"id": claimed["task"]["id"], "claimId": claimed["claim"]["claimId"]}
        yield data("apm_task", "get_next")
        yield data("apm_task_modify", "update_status", status="pending", **held)
        yield data("apm_task", "get_all")
        yield data("apm_task_modify", "delete", id=created)
        yield data("apm_work", "context", id=subject)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--calls", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, StdioClient(env={"PROJECT_ROOT": folder}) as client:
        write_plan(Path(folder), generated_tasks(options.size))
        print("| Calls | Resident, MB | Peak, MB |\n|--:|--:|--:|")
        for made, _ in enumerate(islice(calls(client, options.size), options.calls), 1):
            if made % (options.calls // 10) == 0:
                print(f"| {made:,} | {client.memory_mb('VmRSS'):.1f} | {client.memory_mb():.1f} |", flush=True)


if __name__ == "__main__":
    main()
