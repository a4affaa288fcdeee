"""The failures and warnings that reach users, whichever service they start in."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """Reasons that several services share. Clients branch on them, so they never change."""

    AMBIGUOUS_ID = "AMBIGUOUS_ID"
    BUSY = "BUSY"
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
    TASK_CLAIMED = "TASK_CLAIMED"
    TASK_NOT_FOUND = "TASK_NOT_FOUND"
    TASK_NOT_READY = "TASK_NOT_READY"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    UNAVAILABLE = "UNAVAILABLE"
    WRITE_FAILED = "WRITE_FAILED"


class ApmError(Exception):
    """A failure with a stable code, a message that says what to do next, and details that are plain JSON values."""

    def __init__(self, code: str, message: str, /, **details: object) -> None:
        super().__init__(message)
        self.code = str(code)
        self.message = message
        self.details = details


class Notice(NamedTuple):
    """A warning about a call that succeeded."""

    code: str
    message: str


def listing(names: Iterable[str], most: int = 20) -> str:
    """Join names for a message, counting those that would make it too long."""
    everything = list(names)
    shown = ", ".join(everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most:,} more"
