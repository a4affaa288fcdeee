"""As much of the plan as the runner needs to know."""

import re

from msgspec import Struct

from apm_errors import Remedy


class Task(Struct, frozen=True):
    id: str
    uid: str
    title: str
    status: str
    labels: frozenset[str] = frozenset()  # in folded case, with its parent's
    holder: str = ""
    question: str = ""  # that parks it
    completions: int = 0
    report: str = ""  # of the latest, as are the next three
    reporter: str = ""
    branch: str = ""
    commit: str = ""
    awaits: frozenset[str] = frozenset()  # landing, approval or both

    @property
    def is_finished(self) -> bool:
        return self.status in ("review", "done")

    def may_land(self, branch: str) -> bool:
        return self.status == "review" and self.branch == branch and self.awaits == {"landing"}

    def has(self, labels: tuple[str, ...]) -> bool:
        return self.labels >= {label.casefold() for label in labels}


class Claim(Struct, frozen=True):
    id: str
    agent: str
    task: Task
    packet: str
    updates: tuple[str, ...] = ()  # what others have done since the holder last heard


class Nothing(Struct, frozen=True):
    """Why no task was handed out."""

    cause: str
    is_all_done: bool = False
    will_pass: bool = False  # others are at work on what is needed


class InboxItem(Struct, frozen=True):
    kind: str
    id: str
    title: str
    text: str
    remedies: tuple[Remedy, ...] = ()


def is_signed_by(author: str, agent: str) -> bool:
    """An author may also name a token or a client, as "ci (runner-1 (cli))" does."""
    return agent in re.split(r"[\s()`]+", author)
