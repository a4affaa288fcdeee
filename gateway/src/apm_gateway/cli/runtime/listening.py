"""The options of the commands that listen on the network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from apm_rpc.addresses import Listener

TokensOption = Annotated[
    Path | None, typer.Option("--tokens", envvar="APM_TOKENS_FILE", help="The file of tokens that callers must have.")
]
TlsCertOption = Annotated[Path | None, typer.Option(envvar="APM_TLS_CERT", help="A PEM certificate chain, for TLS.")]
TlsKeyOption = Annotated[Path | None, typer.Option(envvar="APM_TLS_KEY", help="The certificate's PEM key.")]


def listener(address: str, tokens: Path | None, tls_cert: Path | None, tls_key: Path | None) -> "Listener":
    from apm_rpc.addresses import Listener

    return Listener.checked(address, tokens, tls_cert, tls_key)
