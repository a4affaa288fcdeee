"""What `agentpm run` adds to its agents' time: python -m benchmarks.runner [--agents 8 --tasks 80 --seconds 5]

The agents are scripts that sleep and write a file, and the check is `true`, so all the rest is the runner's own.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from apm_graph.scheduling import Jobs

FILES = 200


def prerequisites_of(tasks: int, shape: str) -> list[list[int]]:
    """In a graph, each task needs up to two of those before it."""
    chance = random.Random(1)
    most = {"flat": 0, "graph": 2}[shape]
    return [chance.sample(range(task), min(task, chance.randint(0, most))) for task in range(tasks)]


def measure(prerequisites: list[list[int]], agents: int, seconds: float) -> tuple[float, float]:
    """Give the seconds from the command's start to its end, and the CPU seconds of all its processes."""
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "project")
        (root / "apm-artifacts").mkdir(parents=True)
        env = {"PATH": os.defpath, "HOME": home}

        def git(*arguments: str) -> str:
            identity = "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"
            return subprocess.check_output(["git", *identity, *arguments], cwd=root, env=env, text=True)

        for number in range(FILES):
            (root / f"module_{number}.py").write_text(f"VALUE = {number}\n" * 100)
        git("init", "--quiet", "--initial-branch=main")
        git("add", ".")
        git("commit", "--quiet", "--message=Start")
        tasks = [
            {"id": str(job + 1), "title": "A task", "status": "pending", "dependencies": [str(n + 1) for n in needs]}
            for job, needs in enumerate(prerequisites)
        ]
        (root / "apm-artifacts/artifacts.json").write_text(json.dumps({"tasks": tasks}))
        agent = f'sleep {seconds}; echo done > "task-$APM_TASK_ID"; echo "Wrote a file"'
        options = "--agents", str(agents), "--command", agent, "--check", "true"
        began, used = time.monotonic(), _cpu_seconds()
        command = [sys.executable, "-m", "apm_launcher", "run", *options]
        subprocess.run(command, cwd=root, env=env, stdout=subprocess.DEVNULL, check=True)
        result = time.monotonic() - began, _cpu_seconds() - used
        if (landed := len(git("ls-files", "task-*").split())) != len(tasks):
            sys.exit(f"Only {landed} of {len(tasks)} tasks landed.")
        return result


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=8)
    parser.add_argument("--tasks", type=int, default=80)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--shapes", nargs="*", default=["flat", "graph"], choices=["flat", "graph"])
    given = parser.parse_args()
    for shape in given.shapes:
        prerequisites = prerequisites_of(given.tasks, shape)
        chain = len(Jobs(prerequisites, [1] * given.tasks).critical_path())
        bound = given.seconds * max(chain, given.tasks / given.agents)
        took, cpu = measure(prerequisites, given.agents, given.seconds)
        print(
            f"{shape}, longest chain {chain}: {took:.1f} s, which is {took / bound:.2f} times the lower bound of "
            f"{bound:g} s; {cpu / given.tasks:.2f} CPU s a task"
        )
    took, cpu = measure(prerequisites_of(given.tasks, "flat"), 1, 0)
    print(f"one agent that takes no time: {took / given.tasks:.2f} s a task; {cpu / given.tasks:.2f} CPU s a task")


if __name__ == "__main__":
    main()
