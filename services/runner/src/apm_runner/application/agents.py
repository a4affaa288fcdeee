"""The port to coding clients. A client says how to start an agent and how to read it; the runner does the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Role = Literal["work", "review"]


@dataclass(frozen=True)
class ToolServer:
    """The MCP server with the worker tools, on stdio."""

    argv: Sequence[str]
    env: Mapping[str, str]  # it may hold a token or a database's password, so it must stay off command lines


@dataclass(frozen=True)
class Job:
    """The prompt is not here: it goes to standard input, so that no task text reaches a command line."""

    worktree: Path  # the agent starts in it. In a dry run it does not exist
    scratch: Path  # a private folder outside the worktree, which goes when the agent ends
    server: ToolServer
    role: Role = "work"  # a reviewer only reads, and what it changes is thrown away
    budget: float | None = None  # the dollars that this agent may spend
    check: str = ""  # a client with no sandbox allows this command, and few others


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)  # added to the person's environment, less our keys
    # Written before the start, in the scratch folder or the worktree. The latter are put back, and never committed.
    files: Mapping[Path, str] = field(default_factory=dict)
    links: Mapping[Path, Path] = field(default_factory=dict)  # symbolic, from the scratch folder to the person's files


@dataclass(frozen=True)
class Progress:
    step: str = ""  # what the agent is doing now, if that has changed
    cost: float | None = None  # dollars so far
    log: str | None = None  # what the log shows in place of the line; "" for nothing
    stop: bool = False  # end the agent now, as when it would retry a usage limit for ever


@dataclass(frozen=True)
class Outcome:
    report: str = ""  # the agent's last words
    cost: float | None = None
    error: str = ""  # it was cut short, so its work is unfinished whatever the check says
    limited_until: float | None = None  # a usage limit ends then, in epoch seconds; 0 if the client did not say when
    fatal: str = ""  # what would fail every task, such as no login, and what to do about it


class Reader(Protocol):
    """Follows one agent."""

    def feed(self, line: str) -> Progress:
        """Take a line of standard output or standard error, without its ending."""

    def finish(self, exit_code: int | None) -> Outcome:
        """The code is None if the runner ended the agent."""


class Client(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def reports_cost(self) -> bool: ...

    def launch(self, job: Job) -> Launch:
        """It changes nothing, since a dry run calls it too. It raises ApmError if the client can't be used."""

    def reader(self) -> Reader: ...
