"""Who is calling. It follows a request through every hop, as gRPC metadata."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from apm_rpc.access import Grant

PLANE_KEY_HEADER = "x-plane-api-key"
SECRET_HEADER = "x-apm-secret"  # proves that a call comes from the process that hosts the service


@dataclass(frozen=True, slots=True)
class Caller:
    request_id: str = ""  # ties together the log lines of one request
    actor: str = ""  # a label for the history
    token: str = field(default="", repr=False)
    plane_key: str = field(default="", repr=False)  # their own, to use in place of the bridge's
    grant: "Grant | None" = None  # what the token allows, once this process has checked it; it never travels

    def to_metadata(self) -> list[tuple[str, str]]:
        metadata = [("x-request-id", quote(self.request_id)), ("x-apm-actor", quote(self.actor[:200]))]
        if self.token:
            metadata.append(("authorization", f"Bearer {quote(self.token)}"))
        if self.plane_key:
            metadata.append((PLANE_KEY_HEADER, quote(self.plane_key)))
        return metadata

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, object]) -> "Caller":
        """Read gRPC metadata, or HTTP headers, which have the same names."""
        scheme, _, token = str(metadata.get("authorization", "")).partition(" ")
        return cls(
            request_id=unquote(str(metadata.get("x-request-id", "")))[:100],
            actor=unquote(str(metadata.get("x-apm-actor", "")))[:200],
            token=unquote(token.strip()) if scheme.lower() == "bearer" else "",
            plane_key=unquote(str(metadata.get(PLANE_KEY_HEADER, ""))),
        )


current_caller: ContextVar[Caller] = ContextVar("current_caller", default=Caller())  # noqa: B039 - it is immutable
