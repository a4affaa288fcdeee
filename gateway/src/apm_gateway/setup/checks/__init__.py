"""What `agentpm doctor` looks at."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    status: Literal["ok", "note", "warning", "error"]  # a note is about something optional
    message: str
    remedy: str = ""
