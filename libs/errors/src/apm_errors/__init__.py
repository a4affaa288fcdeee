"""The failures and warnings that reach users, whichever service they start in."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """Reasons that several services share. Clients branch on them, so they never change."""

    AMBIGUOUS_ID = "AMBIGUOUS_ID"
    BUSY = "BUSY"
    CHECK_FAILED = "CHECK_FAILED"
    CHECK_REQUIRED = "CHECK_REQUIRED"
    CIRCULAR_DEPENDENCY = "CIRCULAR_DEPENDENCY"
    CLAIM_LOST = "CLAIM_LOST"
    CONFIRMATION_REQUIRED = "CONFIRMATION_REQUIRED"
    CONFLICT = "CONFLICT"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"
    FILE_NOT_FOUND = "FILE_NOT_FOUND"
    FORMAT_TOO_NEW = "FORMAT_TOO_NEW"
    INTERNAL = "INTERNAL"
    INTERVIEW_NOT_FOUND = "INTERVIEW_NOT_FOUND"
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    MODEL_FAILED = "MODEL_FAILED"
    NOT_CONFIGURED = "NOT_CONFIGURED"
    OPERATION_FAILED = "OPERATION_FAILED"
    OPERATION_NOT_FOUND = "OPERATION_NOT_FOUND"
    OPERATION_RUNNING = "OPERATION_RUNNING"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    PLAN_EMPTY = "PLAN_EMPTY"
    PLAN_NOT_FOUND = "PLAN_NOT_FOUND"
    PLAN_UNREADABLE = "PLAN_UNREADABLE"
    RATE_LIMITED = "RATE_LIMITED"
    TASK_CHANGED = "TASK_CHANGED"
    TASK_CLAIMED = "TASK_CLAIMED"
    TASK_NOT_FOUND = "TASK_NOT_FOUND"
    TASK_NOT_READY = "TASK_NOT_READY"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    UNAVAILABLE = "UNAVAILABLE"
    UNCOMMITTED_WORK = "UNCOMMITTED_WORK"
    WORK_UNLANDED = "WORK_UNLANDED"
    WRITE_FAILED = "WRITE_FAILED"


Value = str | bool | int | float | None

YOURS = "…"
"""In a remedy, the value of an argument that only the reader can give."""


class Remedy(NamedTuple):
    """A next step, which each surface words in its own way. Make one with `remedy` or `again`.

    A message says what is wrong and names no tool, command or argument. What to do about it goes beside it:

        raise ApmError(Code.TASK_NOT_FOUND, "There is no task 9.", remedy("list", "list the tasks"), id="9")
        Notice("PLAN_REWOUND", "Two tasks are gone.", (remedy("undo", "bring them back", changeId=7),))
        raise ApmError(Code.CONFIRMATION_REQUIRED, "Task 2 needs it.", again("delete it anyway", confirm=True))
        raise invalid("maxTasks", "must be at most 100.")

    An agent reads "To bring them back, call apm_plan undo with changeId 7.", and a person in a terminal "To bring them
    back, run `agentpm undo 7`." A remedy that a surface has no way to carry out is left out there.

    An action is named as its CLI verb is ("list", "depend", "token create"); one with no verb has a name in the gateway
    ("submit"). Arguments are named as its tool names them. Advice in a reply's data is an `Advice`, and
    `apm_rpc.remedies` turns all of these into messages and back.
    """

    action: str  # empty for the same call again
    purpose: str  # a few words that complete "To …,"
    arguments: tuple[tuple[str, Value], ...] = ()


def remedy(action: str, purpose: str, /, **arguments: Value) -> Remedy:
    return Remedy(action, purpose, tuple(arguments.items()))


def again(purpose: str, /, **arguments: Value) -> Remedy:
    """The same call with these arguments changed. None leaves one out."""
    return remedy("", purpose, **arguments)


class Advice(NamedTuple):
    """What to do about a state of the plan that is no failure, such as a blocked task."""

    text: str
    remedies: tuple[Remedy, ...] = ()


class Notice(NamedTuple):
    """A warning about a call that succeeded."""

    code: str
    message: str
    remedies: tuple[Remedy, ...] = ()


class ApmError(Exception):
    """A failure with a stable code, a message, remedies, and details that are plain JSON values.

    The detail `argument` names the one argument that is at fault. If the message starts with that name, a surface puts
    its own spelling there.
    """

    def __init__(self, code: str, message: str, /, *remedies: Remedy, **details: object) -> None:
        super().__init__(message)
        self.code = str(code)
        self.message = message
        self.remedies = remedies
        self.details = details

    def adding(self, sentence: str, /, *remedies: Remedy, **details: object) -> "ApmError":
        """Give the same failure with more to say."""
        message = f"{self.message} {sentence}".rstrip()
        return ApmError(self.code, message, *self.remedies, *remedies, **self.details | details)

    def with_warnings(self, notices: Sequence[Notice]) -> "ApmError":
        """Give the same failure with warnings that may explain it, or that would be lost with the reply."""
        return self.adding(
            " ".join(f"{notice.code}: {notice.message}" for notice in notices),
            *(each for notice in notices for each in notice.remedies),
            warnings=[{"code": notice.code, "message": notice.message} for notice in notices],
        )


def invalid(argument: str, complaint: str, /, *remedies: Remedy, **details: object) -> ApmError:
    """Refuse one argument. The complaint follows its name: "must be at most 100."."""
    return ApmError(Code.INVALID_ARGUMENT, f"{argument} {complaint}", *remedies, argument=argument, **details)


def listing(names: Iterable[str], most: int = 20) -> str:
    """Join names for a message, counting those that would make it too long."""
    everything = list(names)
    shown = ", ".join(everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"
