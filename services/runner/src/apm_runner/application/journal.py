"""Keeps the record of a run, and tells whoever follows it."""

import time
from collections.abc import Callable
from contextlib import suppress

from apm_errors import ApmError
from apm_runner.application.ports import RunStore
from apm_runner.domain.reports import why_no_change
from apm_runner.domain.runs import Attempt, Event, LandedTask, Run
from apm_runner.domain.work import Work, plus
from apm_text import shorten, shorten_line

_LONGEST_QUOTE = 4000


class Journal:
    def __init__(self, run: Run, store: RunStore, listener: Callable[[Event, Run], None]) -> None:
        self.run, self.store, self._listener = run, store, listener
        self._is_saved = False
        self._output: dict[int, list[str]] = {}  # agents' lines that are not yet in their logs, by attempt
        self._log_ends: dict[int, str] = {}  # by attempt

    def flush(self) -> None:
        """The record is only for people to read, so failing to write it stops no work."""
        for index in list(self._output):
            self._write(index, self._output.pop(index))
        with suppress(ApmError):
            if not self._is_saved:
                self.store.save(self.run)
                self._is_saved = True

    def tell(self, kind: str, text: str, task_id: str = "", title: str = "", agent: str = "", commit: str = "") -> None:
        self._is_saved = False
        self._listener(Event(time.time(), kind, text, task_id, title, agent, commit), self.run)

    def begin(self, work: Work, number: int, agent: str, client: str, phase: str, text: str) -> Attempt:
        index, title = len(self.run.attempts) + 1, shorten(work.title, 200)
        attempt = Attempt(index, work.id, work.uid, title, number, agent, client, work.branch, time.time(), phase)
        self.run.attempts.append(attempt)
        self.say(attempt, "attempt", text)
        return attempt

    def say(self, attempt: Attempt, kind: str, text: str, commit: str = "") -> None:
        if kind != "step":
            heading, _, quoted = text.partition("\n")
            is_repeated = self._log_ends.get(attempt.index, "").endswith(quoted.removeprefix("…"))
            self.log(attempt, f"== {heading if is_repeated else text}")
        self.tell(kind, text, attempt.task_id, attempt.title, attempt.agent, commit)

    def enter(self, attempt: Attempt, phase: str, step: str) -> None:
        attempt.phase = phase
        self.log(attempt, f"== {step}")
        self.step(attempt, step)

    def step(self, attempt: Attempt, step: str) -> None:
        attempt.step = shorten_line(step[:1000])
        self.say(attempt, "step", attempt.step)

    def spend(self, attempt: Attempt, more: float) -> None:
        attempt.cost, self.run.cost = plus(attempt.cost, more), plus(self.run.cost, more)

    def output(self, attempt: Attempt, line: str) -> None:
        self._output.setdefault(attempt.index, []).append(line)

    def log(self, attempt: Attempt, text: str) -> None:
        self._write(attempt.index, self._output.pop(attempt.index, []))
        self._write(attempt.index, [text] if text else [])
        self._log_ends[attempt.index] = "" if attempt.end_time else text.rstrip()[-_LONGEST_QUOTE:]

    def _write(self, index: int, lines: list[str]) -> None:
        with suppress(ApmError):
            if lines:
                self.store.append_log(self.run.id, index, "".join(line.removesuffix("\n") + "\n" for line in lines))

    def end(self, attempt: Attempt, kind: str, text: str, commit: str = "") -> None:
        if attempt.end_time is None:
            attempt.end_time, attempt.outcome, attempt.detail = time.time(), kind, shorten(text, 2000)
            self.say(attempt, kind, text, commit)

    def landed(self, attempt: Attempt, work: Work, commit: str) -> None:
        self.run.landed.append(LandedTask(work.id, attempt.title, commit, work.seconds, work.cost, work.target))
        if commit:
            self.end(attempt, "landed", f"Landed on {work.target} as {commit[:10]}.", commit)
        else:
            self.end(attempt, "done", f"It needed no change: {shorten(why_no_change(work.report), 500)}")
