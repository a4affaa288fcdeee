"""Who is calling. It follows a request through every hop, as gRPC metadata."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from urllib.parse import quote, unquote


@dataclass(frozen=True, slots=True)
class Caller:
    request_id: str = ""  # ties together the log lines of one request
    actor: str = ""  # a label for the history
    token: str = field(default="", repr=False)

    def to_metadata(self) -> list[tuple[str, str]]:
        metadata = [("x-request-id", self.request_id), ("x-apm-actor", quote(self.actor[:200]))]
        return [*metadata, ("authorization", f"Bearer {self.token}")] if self.token else metadata

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, object]) -> "Caller":
        return cls(
            request_id=str(metadata.get("x-request-id", "")),
            actor=unquote(str(metadata.get("x-apm-actor", ""))),
            token=str(metadata.get("authorization", "")).removeprefix("Bearer "),
        )


current_caller: ContextVar[Caller] = ContextVar("current_caller", default=Caller())  # noqa: B039 - it is immutable
