"""Where a server listens and is found, and the rule that only one with tokens may be reached from other machines."""

import os
import ssl
from collections.abc import Container
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from apm_errors import ApmError, Code

if TYPE_CHECKING:
    from apm_rpc.tokens import Tokens

SERVER_VARIABLE = "APM_SERVER_ADDR"  # a gateway that relays to all four services

_FORWARDING_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


class Certificate(Struct, frozen=True):
    chain: Path
    key: Path


class Listener(Struct, frozen=True):
    host: str  # or the whole of unix:PATH
    port: int | None
    tokens: "Tokens | None"
    certificate: Certificate | None

    @classmethod
    def checked(cls, address: str, tokens_file: Path | None, chain: Path | None, key: Path | None) -> "Listener":
        from apm_rpc.tokens import Tokens  # a command in a terminal listens nowhere

        host, port = (address, None) if address.startswith("unix:") else _host_and_port(address)
        tokens = Tokens(tokens_file) if tokens_file else None
        if port is not None and not is_loopback(host) and not tokens:
            raise needs_tokens(f"{address} can be reached from other machines", "listen on 127.0.0.1")
        return cls(host, port, tokens, _certificate(chain, key))

    def address(self, bound_port: int | None = None) -> str:
        return self.host if self.port is None else f"{self.host}:{bound_port or self.port}"


def address_from(variable: str) -> str:
    """Give the address in a service's own variable, else the team's server's. It is empty if neither is set."""
    return os.environ.get(variable, "").strip() or os.environ.get(SERVER_VARIABLE, "").strip()


def needs_tokens(exposure: str, otherwise: str, code: Code = Code.INVALID_ARGUMENT) -> ApmError:
    remedy = f"Make one with `agentpm token create` and set APM_TOKENS_FILE, or {otherwise}."
    return ApmError(code, f"{exposure}, and the server has no tokens. {remedy}")


def refuse_if_forwarded(headers: Container[str]) -> None:
    """For a server with no tokens. A proxy on its machine would pass strangers off as local callers."""
    if any(name in headers for name in _FORWARDING_HEADERS):
        raise needs_tokens("The request came through a proxy", "connect directly", Code.PERMISSION_DENIED)


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535 or (":" in host and not host.startswith("[")):
        raise ApmError(Code.INVALID_ARGUMENT, f"{address!r} is not an address. Give HOST:PORT, like 127.0.0.1:8080.")
    return host, int(port)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _certificate(chain: Path | None, key: Path | None) -> Certificate | None:
    if not chain and not key:
        return None
    if not chain or not key:
        raise ApmError(Code.INVALID_ARGUMENT, "TLS needs both APM_TLS_CERT and APM_TLS_KEY. Set the other.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
    except OSError as error:
        message = f"Can't use {chain} with {key} ({error}). Give a PEM certificate and its key, with no passphrase."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None
    return Certificate(chain, key)
