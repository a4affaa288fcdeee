"""Saving the documents that services return, without losing what a person or a later run put in their place."""

import hashlib
import re
from datetime import datetime
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import Document
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_workspace.files import reporting_write_failure, write_atomically
from apm_workspace.layout import locate
from apm_workspace.live_plan import remember_brief

_RECEIPT = re.compile(r"([0-9.]{20}) ([0-9a-f]{16})")


def document_path(call: Call, name: str) -> Path:
    if call.gateway.is_remote:
        return Path(name)
    target = call.project.output_path(name)
    with reporting_write_failure(target):
        is_folder = target.is_dir()
        if not (nearest := next(parent for parent in target.parents if parent.exists())).is_dir():
            raise NotADirectoryError(f"{nearest} is not a folder")  # said now, before the work changes the plan
    if is_folder or target in (locate(call.plan.root, plan).plan_file for plan in ("", call.plan.plan)):
        what = "a folder" if is_folder else "the plan"
        raise ApmError(Code.INVALID_ARGUMENT, f"{target} is {what}. Give the path of a file to save to.")
    return target


def save_document(call: Call, document: Document, made: datetime) -> None:
    """Save a document once, however often its result is read, and never over one that was made after it."""
    if call.gateway.is_remote:
        call.project.save(document.name, document.content)
        return
    target = document_path(call, document.name)
    with reporting_write_failure(target):
        state = (where := locate(call.project.root)).make_state_dir()
        receipt = state / "saved" / _digest(bytes(target))
        last_made, last_digest = _read_receipt(receipt)
        stamp = f"{made.timestamp():020.6f}"
        present = target.read_bytes() if target.exists() else None
        if present is not None and stamp <= last_made:
            return
        if present and present != document.content and _digest(present) != last_digest:
            copy = state / "saved" / f"{_digest(present)}-{target.name}"
            write_atomically(copy, present)
            call.warn("FILE_REPLACED", f"{target} held text that AgentPM did not write. A copy is at {copy}.")
        if present != document.content:
            write_atomically(target, document.content)
        if target == where.brief_file:
            remember_brief(where)
        write_atomically(receipt, f"{stamp} {_digest(document.content)}".encode())


def _read_receipt(receipt: Path) -> tuple[str, str]:
    """One in any other form counts as none, which costs at most a needless copy."""
    found = _RECEIPT.fullmatch(receipt.read_text("ascii", "replace")) if receipt.exists() else None
    return (found[1], found[2]) if found else ("", "")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
