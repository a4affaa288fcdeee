"""Who is calling. It follows a request through every hop, as gRPC metadata."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

from apm_rpc.access import Grant

PLANE_KEY_HEADER = "x-plane-api-key"
PLANE_URL_HEADER = "x-plane-base-url"
SECRET_HEADER = "x-apm-secret"  # proves that a call comes from the process that hosts the service
_LABELS = ("actor", "signer", "connection", "person")


@dataclass(frozen=True, slots=True)
class Caller:  # not a Struct, whose repr would show the secrets
    request_id: str = ""  # ties together the log lines of one request
    actor: str = ""  # a label for the history
    # These three say whose own a change is.
    signer: str = ""  # the name of the token, for a service behind the process that checked it
    connection: str = ""  # an MCP connection, or a person's machine
    person: str = ""  # in a terminal or on the board
    token: str = field(default="", repr=False)
    plane_key: str = field(default="", repr=False)  # their own, to use in place of the bridge's
    plane_url: str = field(default="", repr=False)  # the Plane that the key is for, if they say
    grant: Grant | None = None  # what the token allows, once this process has checked it; it never travels
    waited: float = 0  # seconds for which this process kept the request waiting; nor does this

    def granted(self, grant: Grant) -> "Caller":
        """Put the token's name before the caller's own label, so that nobody can write history as another."""
        is_signed = self.actor.startswith(f"{grant.name} (")
        actor = self.actor if is_signed else f"{grant.name} ({self.actor or 'grpc'})"
        return replace(self, actor=actor, signer=grant.name, grant=grant)

    def to_metadata(self) -> list[tuple[str, str]]:
        metadata = [("x-request-id", quote(self.request_id))]
        metadata += [(f"x-apm-{name}", quote(value[:200])) for name in _LABELS if (value := getattr(self, name))]
        if self.token:
            metadata.append(("authorization", f"Bearer {quote(self.token)}"))
        if self.plane_key:
            metadata += [(PLANE_KEY_HEADER, quote(self.plane_key)), (PLANE_URL_HEADER, quote(self.plane_url))]
        return metadata

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, object]) -> "Caller":
        """Read gRPC metadata, or HTTP headers, which have the same names."""
        scheme, _, token = str(metadata.get("authorization", "")).partition(" ")
        labels: dict[str, Any] = {name: unquote(str(metadata.get(f"x-apm-{name}", "")))[:200] for name in _LABELS}
        return cls(
            request_id=unquote(str(metadata.get("x-request-id", "")))[:100],
            token=unquote(token.strip()) if scheme.lower() == "bearer" else "",
            plane_key=unquote(str(metadata.get(PLANE_KEY_HEADER, ""))),
            plane_url=unquote(str(metadata.get(PLANE_URL_HEADER, ""))),
            **labels,
        )


current_caller: ContextVar[Caller] = ContextVar("current_caller", default=Caller())  # noqa: B039 - it is immutable
