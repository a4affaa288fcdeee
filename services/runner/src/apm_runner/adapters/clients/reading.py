"""What reading any client takes. Each prints JSON lines, among which come the plain lines of its standard error."""

import json
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any

from apm_runner.application.agents import Outcome, Progress
from apm_text import shorten, shorten_line, storable

Event = Mapping[str, Any]

LIMIT = re.compile(r"\b(429|503|529)\b|(usage|rate).?limit|too many requests|quota|overloaded|high demand", re.I)
_NO_ACCOUNT = re.compile(
    r"\b40[123]\b|log(ged)? ?in\b|sign in\b|api.?key|unauthori|credit balance|billing details", re.I
)
_THIS_TASK = re.compile(r"too long|context (window|length)|safety|safeguard|usage policy", re.I)
_SUBJECTS = ("command", "file_path", "filePath", "pattern", "action", "path", "dir_path", "description")
_MOST_RESULT = 4_000
_TOO_LARGE = 2**32  # for dollars, and for a time in epoch seconds


class EventReader(ABC):
    """A subclass takes each event, and notes what it means with the methods and attributes here."""

    title: str
    sign_in: str  # how to

    def __init__(self) -> None:
        self.report = ""
        self.cost: float | None = None
        self.error = ""  # in the client's words
        self.fatal = ""
        self.limited_until: float | None = None
        self.gives_up = False
        self._has_answered = False
        self._step = ""
        self._log: list[str] = []
        self._complaints: deque[str] = deque(maxlen=5)

    @abstractmethod
    def take(self, event: Event) -> None: ...

    def take_plain(self, line: str) -> None:
        self.logged(line)
        if line.strip():
            self._complaints.append(shorten(storable(line.strip()), 500))

    def feed(self, line: str) -> Progress:
        self._step, self._log, cost = "", [], self.cost
        try:
            self.take(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            self.take_plain(line)  # not an event that we know
        log = storable("\n".join(self._log))
        return Progress(storable(self._step), None if self.cost == cost else self.cost, log, self.gives_up)

    def finish(self, exit_code: int | None) -> Outcome:
        self.report, self.error, self.fatal = map(storable, (self.report, self.error, self.fatal))
        if (until := self.limited_until) is not None and (exit_code != 0 or self.error):
            return Outcome(self.report, self.cost, self.error, until if 0 <= until < _TOO_LARGE else 0)
        if exit_code and not self.error:
            self.error = " ".join([f"{self.title} exited with {exit_code}.", *self._complaints])
        has_failed = bool(self.error) and exit_code is not None and exit_code >= 0
        return Outcome(self.report, self.cost, self.error, fatal=self.fatal or (self._cause() if has_failed else ""))

    def _cause(self) -> str:
        """Give what would fail every task."""
        if _NO_ACCOUNT.search(self.error):
            return f"{self.title} can't use its account: {self.error.rstrip('.')}. {self.sign_in}"
        if not self._has_answered and not _THIS_TASK.search(self.error):
            return f"{self.title} failed before its model answered: {self.error}"
        return ""

    def answered(self) -> None:
        """The model is at work, so any limit or error before this is over."""
        self._has_answered, self.limited_until, self.error = True, None, ""

    def said(self, text: str) -> None:
        self.answered()
        if text.strip():
            self.report = text.strip()
            self._step = shorten_line(text[:1_000])
            self.logged(text)

    def called(self, tool: str, arguments: Event) -> None:
        self.answered()
        name, subject = next(((name, str(arguments[name])) for name in _SUBJECTS if arguments.get(name)), ("", ""))
        tool = re.sub(r"^(mcp_+)?agentpm_+", "", tool)
        self._step = shorten_line(f"{tool} {subject.rpartition('/')[2] if 'path' in name.lower() else subject}"[:1_000])
        self.logged(f"> {tool} {subject}")

    def got(self, result: str) -> None:
        """The end of a command's output says most."""
        cut = f"[{len(result) - _MOST_RESULT:,} characters left out]\n" if len(result) > _MOST_RESULT else ""
        self._log += (f"  {line}" for line in (cut + result[-_MOST_RESULT:]).splitlines())

    def failed(self, message: str) -> None:
        self.error = shorten_line(message, 1_000) or f"{self.title} gave no reason."
        self.logged(f"error: {message}")

    def logged(self, text: str) -> None:
        self._log.append(text.rstrip())


def dollars(value: Any) -> float:
    if not 0 <= (amount := float(value)) < _TOO_LARGE:
        raise ValueError(value)
    return amount


def text_of(content: Any) -> str:
    """A tool's result is a text, or a list of parts."""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
