"""AgentPM beside Task Master and Backlog.md, on the same plans, in one run.

    python -m benchmarks.peers

Needs Linux and npm. Each server runs with no network and a scratch home folder.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.contenders import PEER_PACKAGES, AgentPM, Backlog, Contender, TaskMaster
from benchmarks.plans import generated_tasks
from benchmarks.stdio_client import StdioClient

READS = ("get", "next", "first page of a list", "validate")
WRITES = ("status change", "create", "add dependency")
SPAWN, MEMORY = "spawn to first result", "peak memory, MB"
OFFLINE = ("unshare", "--net", "--map-root-user")


def measure(contender: Contender, size: int, rounds: int, seconds: float) -> dict[str, float]:
    tasks = generated_tasks(size)
    samples: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        root = Path(home) / "project"
        root.mkdir()
        contender.write(root, tasks)
        for command in ("init", "add --all", "-c user.name=b -c user.email=b@example.com commit -m Plan"):
            subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
        with StdioClient([*OFFLINE, *contender.command], cwd=root, env={"HOME": home, **contender.env}) as client:

            def timed(name: str, number: int) -> float:
                subject = tasks[-1 - number]
                prerequisite = next(each["id"] for each in tasks if each["id"] not in subject["dependencies"])
                tool, arguments = contender.calls(root, subject["id"], prerequisite)[name]
                return client.call(tool, **arguments).milliseconds

            timed("get", 0)
            samples[SPAWN].append((time.perf_counter() - client.spawned_at) * 1000)
            timed("status change", 0)
            deadline = time.monotonic() + seconds
            for number in range(1, rounds + 1):
                # Each read follows a write, so that no answer is merely remembered.
                for write, read in zip((*WRITES, "reopen"), READS, strict=True):
                    samples[write].append(timed(write, number))
                    if read in contender.calls(root, "", ""):
                        samples[read].append(timed(read, number))
                if time.monotonic() > deadline:
                    break
            samples[MEMORY].append(client.memory_mb())
    return {name: statistics.median(values) for name, values in samples.items()}


def report(size: int, results: dict[str, dict[str, float]]) -> None:
    ours, *peers = results.values()
    print(f"\n| {size:,} tasks, ms | {' | '.join(results)} | Best peer ÷ ours |\n|---{'|--:' * (len(results) + 1)}|")
    for name in (*READS, *WRITES, SPAWN, MEMORY):
        cells = [f"{each[name]:,.1f}" if name in each else "" for each in results.values()]
        best = min(each[name] for each in peers if name in each)
        print(f"| {name} | {' | '.join(cells)} | {best / ours[name]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 10_000])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=20, help="start no round after this long on one server")
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix) / "peers", help="where to install them (1.6 GB)")
    options = parser.parse_args()
    modules = options.peers / "node_modules"
    if not (modules / ".bin/backlog").exists():
        install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(options.peers)]
        subprocess.run([*install, *PEER_PACKAGES], check=True, stdout=sys.stderr)
    contenders: list[Contender] = [AgentPM(), TaskMaster(modules), Backlog(modules)]
    for size in options.sizes:
        report(size, {each.name: measure(each, size, options.rounds, options.seconds) for each in contenders})
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
