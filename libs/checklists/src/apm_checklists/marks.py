"""The marks that say how far a piece of work has come, and where it goes in the order."""

import re

from apm_checklists.model import Status

_STATUSES: dict[str, Status] = {"x": "done", "✓": "done", "✔": "done", "~": "in-progress", "/": "in-progress"}
_TICK = r"[✅✓✔☑]\ufe0f?"
_WORD = r"(?:(?:already )?(?:done|completed?|finished|shipped|implemented)|already built|conclu[ií]d[oa])"
# "Mark a task done" is work to do, so the word alone counts only in capitals or when it is set apart.
_FINISHED = re.compile(
    rf" (?:[-–—] )?(?:[(\[]?{_TICK} ?(?i:\(?{_WORD}\)?)?[)\]]?|(?i:[-–—] {_WORD}|[(\[]{_WORD}(?: {_TICK})?[)\]])"
    rf"(?: {_TICK})?|(?<=[a-z)] )(?:DONE|COMPLETED?)(?: {_TICK})?)$"
)
_SETUP = re.compile(
    r"(?:set ?up|initiali[sz]e|scaffold|bootstrap|configurar) (?:\w+ ){0,3}(?:project|repo|repository|projeto)\b"
    r"|(?:\w+ )?(?:project|repo|repository) (?:set ?up|scaffold\w*|initiali[sz]ation|infrastructure|foundation)\b"
    r"|set ?up$",
    re.IGNORECASE,
)


def status_of(mark: str) -> Status:
    """Read what stands between a checkbox's brackets."""
    return _STATUSES.get(mark.lower(), "pending")


def without_tick(text: str) -> tuple[str, bool]:
    """Take a closing "✓ COMPLETE" or "(done)" off a line, and tell whether it had one."""
    found = _FINISHED.search(text, max(len(text) - 30, 0))
    return (text[: found.start()], True) if found else (text, False)


def is_setup(title: str) -> bool:
    """Whether it creates the project, before which nothing else can be built."""
    return bool(_SETUP.match(title))
