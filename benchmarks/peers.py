"""AgentPM beside Task Master and Backlog.md, on the same plans, in one run, and held to its targets.

    python -m benchmarks.peers

Needs Linux and npm. Each server runs with no network and a scratch home folder.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.contenders import PEER_PACKAGES, AgentPM, Backlog, Contender, TaskMaster
from benchmarks.starting import report_commands, report_start
from benchmarks.stdio_client import StdioClient
from benchmarks.trials import OFFLINE, READS, WRITES, Figures, Trial, bare_write, verdict

SPAWNS = 9
MOST_MB = 200

# The least that the best peer's time over ours may be, by the number of tasks.
TARGETS = {
    100: dict.fromkeys((*READS, *WRITES), 1 / 1.5),
    1_000: dict.fromkeys((*READS, *WRITES), 2),
    10_000: dict.fromkeys(READS, 15) | dict.fromkeys(WRITES, 8) | {"validate": 60},
}


def warm(trials: list[Trial], rounds: int, seconds: float) -> tuple[list[Figures], list[float], list[int]]:
    """Give each server's medians, peak memory and rounds. They take turns, so that noise touches all alike."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(trial.session()) for trial in trials]
        for session in sessions:
            session.warm_up()
        for _ in range(rounds):
            for session in sessions:
                if session.seconds_spent < seconds:
                    session.round()
        memory = [each.client.memory_mb() for each in sessions]
        for session in sessions:
            session.check_writes()
        return [each.medians() for each in sessions], memory, [each.rounds for each in sessions]


def report_calls(contenders: list[Contender], size: int, rounds: int, seconds: float) -> None:
    with ExitStack() as stack:
        trials = [stack.enter_context(Trial.of(contender, size)) for contender in contenders]
        (ours, *peers), memory, counts = warm(trials, rounds, seconds)
        floor = statistics.median(bare_write(trials[0].root / "apm-artifacts/artifacts.json") for _ in range(rounds))
        cold, contended = trials[0].cold(), trials[0].contended(rounds)
    names = [each.name for each in contenders]
    heads = [f"{size:,} tasks, ms", *names, "Best peer ÷ ours", "Target", "Ours, cold", "Ours, contended"]
    print(f"\n| {' | '.join(heads)} |\n|---{'|--:' * (len(heads) - 1)}|")
    for name in (*READS, *WRITES):
        ratio = min(each[name] for each in peers if name in each) / ours[name]
        target = TARGETS.get(size, {}).get(name)
        held = verdict(f"{target:.2g}", is_met=ratio >= target) if target else ""
        times = [f"{each[name]:,.1f}" if name in each else "" for each in (ours, *peers)]
        print(f"| {name} | {' | '.join(times)} | {ratio:.2f} | {held} | {cold[name]:,.0f} | {contended[name]:,.0f} |")
    held = verdict(f"under {MOST_MB}", is_met=memory[0] < MOST_MB) if size in TARGETS else ""
    print(f"| peak memory, MB | {' | '.join(f'{each:,.0f}' for each in memory)} | | {held} | | |")
    print(f"| rounds | {' | '.join(map(str, counts))} | | | | |")
    times_floor = ours["status change"] / floor
    print(
        f"\nA bare write and fsync of the plan takes {floor:.1f} ms, and a status change {times_floor:.1f} times that."
    )


def report_tool_list() -> None:
    sizes = []
    for env in ({}, {"PLANE_API_KEY": "dummy", "PLANE_BASE_URL": "http://127.0.0.1:9"}):
        with StdioClient([*OFFLINE, *AgentPM().command], env=env) as client:
            sizes.append(client.request("tools/list").size)
            client.stop()
    held = verdict("under 14,000 and 21,000", is_met=sizes[0] < 14_000 and sizes[1] < 21_000)
    print(f"\n`tools/list` is {sizes[0]:,} bytes, and {sizes[1]:,} with Plane (target: {held}).")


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
    backlog = Backlog(modules)
    contenders: list[Contender] = [AgentPM(), TaskMaster(modules), backlog]
    report_commands(backlog, options.rounds)
    report_start(contenders, options.sizes, SPAWNS)
    for size in options.sizes:
        report_calls(contenders, size, options.rounds, options.seconds)
    report_tool_list()
    disk = subprocess.check_output(["df", "--output=fstype", tempfile.gettempdir()], text=True).split()[-1]
    print(f"\nFile system: {disk}. Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
