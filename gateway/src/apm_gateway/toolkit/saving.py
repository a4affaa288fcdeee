"""Saving the documents that services return, without losing what a person or a later run put in their place."""

import hashlib
import re
from datetime import datetime
from pathlib import Path

from apm_errors import Notice
from apm_workspace.files import reporting_write_failure, write_atomically
from apm_workspace.layout import locate
from apm_workspace.live_plan import remember_brief

_RECEIPT = re.compile(r"([0-9.]{20}) ([0-9a-f]{16})")


def save_once(root: Path, target: Path, content: bytes, made: datetime) -> list[Notice]:
    """Save a document once, however often its result is read, and never over one that was made after it."""
    notices = []
    with reporting_write_failure(target):
        state = (where := locate(root)).make_state_dir()
        receipt = state / "saved" / _digest(bytes(target))
        last_made, last_digest = _read_receipt(receipt)
        stamp = f"{made.timestamp():020.6f}"
        present = target.read_bytes() if target.exists() else None
        if present is not None and stamp <= last_made:
            return []
        if present and present != content and _digest(present) != last_digest:
            copy = state / "saved" / f"{_digest(present)}-{target.name}"
            write_atomically(copy, present)
            notices.append(
                Notice("FILE_REPLACED", f"{target} held text that AgentPM did not write. A copy is at {copy}.")
            )
        if present != content:
            write_atomically(target, content)
        if target == where.brief_file:
            remember_brief(where)
        write_atomically(receipt, f"{stamp} {_digest(content)}".encode())
    return notices


def _read_receipt(receipt: Path) -> tuple[str, str]:
    """A receipt in any other form counts as none, which costs at most a needless copy."""
    found = _RECEIPT.fullmatch(receipt.read_text("ascii", "replace")) if receipt.exists() else None
    return (found[1], found[2]) if found else ("", "")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
