"""Interviews as files in a project's machine-local state."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from apm_brief.application.ports import interview_moved_on
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.plans.plan import PlanKey
from apm_errors import ApmError, Code
from apm_workspace.files import reporting_write_failure, write_atomically
from apm_workspace.layout import locate

VERSION = 1
INTERVIEW_UNREADABLE = "INTERVIEW_UNREADABLE"
_FOLDER = "interviews"
_ID = re.compile(r"[a-z0-9-]{1,80}")


class _Stored(msgspec.Struct):
    version: int
    interview: msgspec.Raw = msgspec.Raw()


class FileInterviews:
    async def get(self, key: PlanKey, interview_id: str) -> Interview | None:
        if not _ID.fullmatch(interview_id):
            return None
        return await asyncio.to_thread(lambda: _read(locate(key.root).state_dir / _FOLDER / f"{interview_id}.json"))

    async def save(self, key: PlanKey, interview: Interview) -> Interview:
        return await asyncio.to_thread(_save, key, interview)


def _read(path: Path) -> Interview | None:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.version > VERSION:
            raise ApmError(Code.FORMAT_TOO_NEW, f"A newer AgentPM stored the interview {path.stem}. Upgrade to go on.")
        return msgspec.json.decode(stored.interview, type=Interview)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise ApmError(INTERVIEW_UNREADABLE, f"Can't read {path}: {error}. Mend or delete it.") from None


def _save(key: PlanKey, interview: Interview) -> Interview:
    location = locate(key.root)
    path = location.state_dir / _FOLDER / f"{interview.id}.json"
    following = replace(interview, revision=interview.revision + 1)
    with reporting_write_failure(path):
        try:
            with FileLock(location.make_state_dir() / "interviews.lock", timeout=20):
                if (stored := _read(path)) and stored.revision != interview.revision:
                    raise interview_moved_on(interview.id)
                write_atomically(path, msgspec.json.encode({"version": VERSION, "interview": following}))
        except Timeout:
            raise ApmError(Code.BUSY, "Another process is saving an interview and seems stuck. Try again.") from None
    return following
