"""The file of bearer tokens. It holds their hashes, and a change to it takes effect on the next call."""

import hashlib
import logging
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from apm_errors import ApmError, Code
from apm_rpc.access import Grant
from apm_rpc.caller import Caller
from apm_text import decode_text

log = logging.getLogger(__name__)

_VERSION = 1
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


# A misspelt "expires" must not leave a token valid for ever.
class Token(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    sha256: str
    projects: list[str]
    access: Literal["read", "write"]
    created: Moment
    plane: bool = False
    expires: Moment | None = None


class _Header(msgspec.Struct):
    version: int


class _Content(_Header):
    tokens: list[Token]


def new_secret() -> str:
    return f"apm_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def read_tokens(path: Path) -> list[Token]:
    try:
        text = decode_text(path.read_bytes())
        if msgspec.json.decode(text, type=_Header).version > _VERSION:
            raise ApmError(Code.FORMAT_TOO_NEW, f"A newer AgentPM wrote the tokens in {path}. Upgrade this one.")
        return msgspec.json.decode(text, type=_Content).tokens
    except OSError as error:
        message = f"Can't read the tokens in {path}: {error.strerror}. `agentpm token create` makes the file."
        raise ApmError(Code.NOT_CONFIGURED, message) from None
    except msgspec.MsgspecError as error:
        raise ApmError(Code.NOT_CONFIGURED, f"{path} is not a file of tokens ({error}). Mend or remove it.") from None


def encode_tokens(tokens: Iterable[Token]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_Content(_VERSION, list(tokens))), indent=2) + b"\n"


class Tokens:
    """While the file can't be read, nobody is let in."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: tuple[int, ...] | None = None
        self._by_digest: dict[str, Token] = {}
        self._refresh()

    def __len__(self) -> int:
        return len(self._by_digest)

    def authenticate(self, caller: Caller) -> Caller:
        if not caller.token:
            message = "This server needs a token. Set APM_TOKEN, or send the header `Authorization: Bearer TOKEN`."
            raise ApmError(Code.UNAUTHENTICATED, message)
        try:
            self._refresh()
        except ApmError as error:
            # This caller is not yet known, and the cause names the file and may quote it.
            log.error("%s", error.message)
            message = "This server can't read its tokens, so it lets nobody in. Tell its operator, whose log says why."
            raise ApmError(error.code, message) from None
        token = self._by_digest.get(digest(caller.token))
        if token is None:
            raise ApmError(Code.UNAUTHENTICATED, "The token is unknown or revoked. Check it, or ask for a new one.")
        if token.expires and token.expires <= datetime.now(UTC):
            raise ApmError(Code.UNAUTHENTICATED, f"The token {token.name} has expired. Ask for a new one.")
        projects = [project.lower() for project in token.projects]
        return caller.granted(Grant(token.name, projects, token.access == "write", token.plane))

    def _refresh(self) -> None:
        try:
            found = self._path.stat()
            stamp = (found.st_ino, found.st_size, found.st_mtime_ns)
        except OSError:
            stamp = None
        if stamp is None or stamp != self._stamp:
            self._by_digest = {token.sha256.lower(): token for token in read_tokens(self._path)}
            self._stamp = stamp
