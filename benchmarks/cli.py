"""How long a person waits for each verb, from starting the process to its exit. CPU time suits a busy machine better.

python -m benchmarks.cli --sizes 100 10000
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.plans import generated_tasks, write_plan

_NOT_OURS = ("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_", "OTEL_", "PROJECT_ROOT")


def measure(verb: str, folder: str, rounds: int) -> tuple[float, ...]:
    """Give the median seconds of wall and CPU time, after one run that is not counted."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_OURS)}
    samples = []
    for _ in range(rounds + 1):
        wall, cpu = time.perf_counter(), _cpu_of_children()
        command = [sys.executable, "-m", "apm_launcher", *verb.split()]
        subprocess.run(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
        samples.append((time.perf_counter() - wall, _cpu_of_children() - cpu))
    return tuple(map(statistics.median, zip(*samples[1:], strict=True)))


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Command | Tasks | Wall, s | CPU, s |\n|---|---|---|---|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_plan(Path(folder), generated_tasks(size))
            for verb in ("--help", "next", "list") if size == options.sizes[0] else ("next", "list"):
                wall, cpu = measure(verb, folder, options.rounds)
                print(f"| `agentpm {verb}` | {size:,} | {wall:.2f} | {cpu:.2f} |", flush=True)
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
