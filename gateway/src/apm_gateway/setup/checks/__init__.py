"""What `agentpm doctor` looks at."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol


class Tools(Protocol):
    """Calls tools in the project that is being checked, and raises their errors."""

    root: Path
    file: str | None

    async def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]: ...


class Finding(NamedTuple):
    status: Literal["ok", "note", "warning", "error"]  # a note is about something optional
    message: str
    remedy: str = ""
