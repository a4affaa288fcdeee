"""How long people and agents wait for a process: a command from start to exit, and a server until its first result.

`benchmarks.peers` runs both. For a profile of a start, use `python -X importtime -m apm_launcher show 1`.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.contenders import AgentPM, Backlog, Contender
from benchmarks.stdio_client import StdioClient
from benchmarks.trials import OFFLINE, Trial, verdict

_BARE_SERVER = (sys.executable, str(Path(__file__).with_name("bare_server.py")))
# The least that any server on the SDK can take: its import with no garbage collection, and then nothing.
_SDK_IMPORT = (sys.executable, "-c", "import gc, os; gc.disable(); import mcp.server.stdio; os._exit(0)")
_AGENTPM = str(Path(sys.executable).with_name("agentpm"))
_SMALL = 100
_MOST_OF_BARE = 0.75

# Each verb, and Backlog.md's nearest command. {} is a task that is still pending.
_COMMANDS = {
    "show {}": ("task", "view", "{}", "--plain"),
    "list": ("task", "list", "--plain"),
    "next": ("task", "list", "--status", "To Do", "--ready", "--limit", "1", "--plain"),
    "claim": ("task", "edit", "{}", "--status", "In Progress", "--assignee", "agent", "--plain"),
}


def report_commands(backlog: Backlog, rounds: int) -> None:
    print(f"\n| From the shell, {_SMALL} tasks, ms | AgentPM | Backlog.md | Ours ÷ theirs | Target |")
    print("|---|--:|--:|--:|--:|")
    with Trial.of(AgentPM(), _SMALL) as ours, Trial.of(backlog, _SMALL) as theirs:
        for verb, nearest in _COMMANDS.items():
            commands = [(ours, (_AGENTPM, *verb.split())), (theirs, (backlog.program, *nearest))]
            own, other = _medians([partial(_on_a_task, *each) for each in commands], rounds)
            held = verdict("at most 1", is_met=own <= other)
            print(f"| `{verb.split()[0]}` | {own:,.0f} | {other:,.0f} | {own / other:.2f} | {held} |", flush=True)


def report_start(contenders: list[Contender], sizes: list[int], rounds: int) -> None:
    names = [each.name for each in contenders]
    heads = ["Spawn to first result, ms", *names, "Bare SDK server", "The SDK's import alone", "Ours ÷ bare", "Target"]
    print(f"\n| {' | '.join(heads)} |\n|---{'|--:' * (len(heads) - 1)}|")
    for size in sizes:
        with ExitStack() as stack:
            starts = [stack.enter_context(Trial.of(contender, size)).start for contender in contenders]
            timers = [*starts, _bare_start, partial(_to_exit, _SDK_IMPORT, Path.cwd())]
            ours, *_, bare, _sdk = medians = _medians(timers, rounds if size == _SMALL else 3)
        held = verdict(f"at most {_MOST_OF_BARE}", is_met=ours / bare <= _MOST_OF_BARE) if size == _SMALL else ""
        times = " | ".join(f"{each:,.0f}" for each in medians)
        print(f"| {size:,} tasks | {times} | {ours / bare:.2f} | {held} |", flush=True)


def _medians(timers: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """They take turns, after a round that is not counted."""
    samples = [[timer() for timer in timers] for _ in range(rounds + 1)]
    return list(map(statistics.median, zip(*samples[1:], strict=True)))


def _on_a_task(trial: Trial, command: Sequence[str]) -> float:
    subject = next(trial.subjects)["id"]
    return _to_exit([word.replace("{}", subject) for word in command], trial.root)


def _to_exit(command: Sequence[str], folder: Path) -> float:
    env = {"HOME": str(folder.parent), "PATH": os.environ["PATH"]}
    start = time.perf_counter()
    subprocess.run([*OFFLINE, *command], cwd=folder, env=env, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000


def _bare_start() -> float:
    with StdioClient([*OFFLINE, *_BARE_SERVER]) as client:
        client.call("anything")
        return (time.perf_counter() - client.spawned_at) * 1000
