"""Reading the runner's files, each of which says its version."""

from pathlib import Path
from typing import TypeVar

import msgspec

from apm_errors import ApmError, Code

T = TypeVar("T")

VERSION = 1


class _Versioned(msgspec.Struct):
    version: int


def read_record(path: Path, kind: type[T]) -> T | None:
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Versioned).version > VERSION:
            raise ApmError(Code.FORMAT_TOO_NEW, f"{path} was written by a newer AgentPM. Upgrade this one.")
        return msgspec.json.decode(content, type=kind)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        message = f"Can't read {path}: {error}. Mend it, or remove it: branches and worktrees stay as they are."
        raise ApmError(Code.PLAN_UNREADABLE, message) from None
