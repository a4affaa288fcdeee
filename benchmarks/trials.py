"""One contender on a generated plan of its own, and the ways to time it there."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from benchmarks.contenders import Contender
from benchmarks.plans import generated_tasks
from benchmarks.stdio_client import StdioClient

Figures = dict[str, float]

READS = ("get", "next", "first page of a list", "validate")
WRITES = ("status change", "create", "add dependency")
OFFLINE = ("unshare", "--net", "--map-root-user")

_RIVALS = 3
_RIVALS_PAUSE_SECONDS = 0.05


class Trial:
    def __init__(self, contender: Contender, size: int, home: Path) -> None:
        self.contender = contender
        self.tasks = generated_tasks(size)
        self.root = home / "project"
        # Each round takes a task that is still pending, so that its writes really change something.
        self.subjects = cycle(self.tasks[: size // 3 : -1])

    @classmethod
    @contextmanager
    def of(cls, contender: Contender, size: int) -> Iterator["Trial"]:
        with tempfile.TemporaryDirectory() as home:
            trial = cls(contender, size, Path(home))
            trial.root.mkdir()
            contender.write(trial.root, trial.tasks)
            for command in ("init", "add --all", "-c user.name=b -c user.email=b@example.com commit -m Plan"):
                subprocess.run(
                    ["git", "-c", "gc.auto=0", *command.split()], cwd=trial.root, check=True, capture_output=True
                )
            yield trial

    @contextmanager
    def session(self) -> Iterator["Session"]:
        env = {"HOME": str(self.root.parent), **self.contender.env}
        with StdioClient([*OFFLINE, *self.contender.command], cwd=self.root, env=env) as client:
            yield Session(self, client)
            client.stop()

    def start(self) -> float:
        """Time from spawning a server to its first result."""
        with self.session() as session:
            session.time("get", self.tasks[-1])
            return (time.perf_counter() - session.client.spawned_at) * 1000

    def cold(self) -> Figures:
        """Time each call as the first of a new server."""
        figures, subject = {}, next(self.subjects)
        for name in (*READS, *WRITES, "reopen"):
            with self.session() as session:
                figures[name] = session.time(name, subject)
        return figures

    def contended(self, rounds: int) -> Figures:
        """Time the calls while other servers keep writing to the same plan."""
        ready, finished = threading.Barrier(_RIVALS + 1, timeout=120), threading.Event()

        def keep_writing(subject: dict) -> None:
            with self.session() as rival:
                rival.time("get", subject)
                ready.wait()
                for name in cycle(("status change", "reopen")):
                    if finished.wait(_RIVALS_PAUSE_SECONDS):
                        return
                    rival.time(name, subject)

        with self.session() as session, ThreadPoolExecutor(_RIVALS) as pool:
            session.warm_up()
            rivals = pool.map(keep_writing, self.tasks[:_RIVALS])
            try:
                ready.wait()
                for _ in range(rounds):
                    session.round()
            finally:
                finished.set()
            list(rivals)  # raises what they raised
            return session.medians()


class Session:
    """A running server."""

    def __init__(self, trial: Trial, client: StdioClient) -> None:
        self.client = client
        self._trial = trial
        self._samples: dict[str, list[float]] = defaultdict(list)

    @property
    def seconds_spent(self) -> float:
        return sum(map(sum, self._samples.values())) / 1000

    def time(self, name: str, subject: dict) -> float:
        trial = self._trial
        prerequisite = next(each["id"] for each in trial.tasks if each["id"] not in subject["dependencies"])
        tool, arguments = trial.contender.calls(trial.root, subject["id"], prerequisite)[name]
        if name == "add dependency":
            subject["dependencies"].append(prerequisite)
        return self.client.call(tool, **arguments).milliseconds

    def warm_up(self) -> None:
        subject = next(self._trial.subjects)
        for name in ("get", "status change", "reopen"):
            self.time(name, subject)

    def round(self) -> None:
        """Each read follows a write, so that no answer is merely remembered."""
        subject, offered = next(self._trial.subjects), self._trial.contender.calls(self._trial.root, "", "")
        for pair in zip((*WRITES, "reopen"), READS, strict=True):
            for name in filter(offered.__contains__, pair):
                self._samples[name].append(self.time(name, subject))

    @property
    def rounds(self) -> int:
        return len(self._samples["create"])

    def check_writes(self) -> None:
        """A write that is acknowledged but not made would be quick."""
        trial = self._trial
        tool, arguments = trial.contender.calls(trial.root, str(len(trial.tasks) + self.rounds), "")["get"]
        if "A new task" not in str(self.client.call(tool, **arguments).result):
            raise RuntimeError(f"{trial.contender.name} lacks the last task that it created")

    def medians(self) -> Figures:
        return {name: statistics.median(values) for name, values in self._samples.items()}


def bare_write(plan: Path) -> float:
    """Time the least that replacing a file safely can cost."""
    content, copy = plan.read_bytes(), plan.with_name("copy.tmp")
    start = time.perf_counter()
    with copy.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    copy.replace(plan.with_name("copy"))
    return (time.perf_counter() - start) * 1000


def verdict(target: str, *, is_met: bool) -> str:
    return target if is_met else f"{target}, missed"
