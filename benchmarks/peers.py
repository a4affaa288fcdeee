"""AgentPM beside Task Master and Backlog.md, on the same plans, in one run, and held to its targets.

    python -m benchmarks.peers

Needs Linux and npm. Each server runs with no network and a scratch home folder.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.contenders import PEER_PACKAGES, AgentPM, Backlog, Contender, TaskMaster
from benchmarks.stdio_client import StdioClient
from benchmarks.trials import OFFLINE, READS, WRITES, Figures, Trial, bare_write

BARE_SERVER = (sys.executable, str(Path(__file__).with_name("bare_server.py")))
SPAWNS = 5

# The least that the best peer's time over ours may be, by the number of tasks.
TARGETS = {
    100: dict.fromkeys((*READS, *WRITES), 1 / 1.5),
    1_000: dict.fromkeys((*READS, *WRITES), 2),
    10_000: dict.fromkeys(READS, 10) | dict.fromkeys(WRITES, 5) | {"validate": 25},
}


def warm(trials: list[Trial], rounds: int, seconds: float) -> tuple[list[Figures], list[float]]:
    """Give each server's medians and peak memory. They take turns, so that the machine's moods touch all alike."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(trial.session()) for trial in trials]
        for session in sessions:
            session.warm_up()
        for _ in range(rounds):
            for session in sessions:
                if session.seconds_spent < seconds:
                    session.round()
        return [each.medians() for each in sessions], [each.client.memory_mb() for each in sessions]


def report_calls(contenders: list[Contender], size: int, rounds: int, seconds: float) -> None:
    with ExitStack() as stack:
        trials = [stack.enter_context(Trial.of(contender, size)) for contender in contenders]
        (ours, *peers), memory = warm(trials, rounds, seconds)
        floor = statistics.median(bare_write(trials[0].root / "apm-artifacts/artifacts.json") for _ in range(rounds))
        cold, contended = trials[0].cold(), trials[0].contended(rounds)
    names = [each.name for each in contenders]
    heads = [f"{size:,} tasks, ms", *names, "Best peer ÷ ours", "Target", "Ours, cold", "Ours, contended"]
    print(f"\n| {' | '.join(heads)} |\n|---{'|--:' * (len(heads) - 1)}|")
    for name in (*READS, *WRITES):
        ratio = min(each[name] for each in peers if name in each) / ours[name]
        target = TARGETS.get(size, {}).get(name)
        verdict = f"{target:.2g}{'' if ratio >= target else ', missed'}" if target else ""
        times = [f"{each[name]:,.1f}" if name in each else "" for each in (ours, *peers)]
        print(
            f"| {name} | {' | '.join(times)} | {ratio:.2f} | {verdict} | {cold[name]:,.0f} | {contended[name]:,.0f} |"
        )
    print(f"| peak memory, MB | {' | '.join(f'{each:,.0f}' for each in memory)} | | | | |")
    times_floor = ours["status change"] / floor
    print(
        f"\nA bare write and fsync of the plan takes {floor:.1f} ms, and a status change {times_floor:.1f} times that."
    )


def report_start(contenders: list[Contender], sizes: list[int]) -> None:
    print(f"\n| Spawn to first result, ms | {' | '.join(each.name for each in contenders)} | A bare MCP server |")
    print(f"|---{'|--:' * (len(contenders) + 1)}|")
    for size in sizes:
        with ExitStack() as stack:
            starts = [stack.enter_context(Trial.of(contender, size)).start for contender in contenders]
            samples = [[start() for start in (*starts, _bare_start)] for _ in range(SPAWNS)]
        medians = (f"{statistics.median(column):,.0f}" for column in zip(*samples, strict=True))
        print(f"| {size:,} tasks | {' | '.join(medians)} |", flush=True)


def _bare_start() -> float:
    with StdioClient([*OFFLINE, *BARE_SERVER]) as client:
        client.call("anything")
        return (time.perf_counter() - client.spawned_at) * 1000


def report_tool_list() -> None:
    sizes = []
    for env in ({}, {"PLANE_API_KEY": "dummy", "PLANE_BASE_URL": "http://127.0.0.1:9"}):
        with StdioClient([*OFFLINE, *AgentPM().command], env=env) as client:
            sizes.append(client.request("tools/list").size)
    print(f"\n`tools/list` is {sizes[0]:,} bytes, and {sizes[1]:,} with Plane.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--seconds", type=float, default=30, help="start no round after this long on one server")
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix) / "peers", help="where to install them (1.6 GB)")
    options = parser.parse_args()
    modules = options.peers / "node_modules"
    if not (modules / ".bin/backlog").exists():
        install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(options.peers)]
        subprocess.run([*install, *PEER_PACKAGES], check=True, stdout=sys.stderr)
    contenders: list[Contender] = [AgentPM(), TaskMaster(modules), Backlog(modules)]
    for size in options.sizes:
        report_calls(contenders, size, options.rounds, options.seconds)
    report_start(contenders, options.sizes)
    report_tool_list()
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
