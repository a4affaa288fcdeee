"""The marks that say what a piece of work is, and how far it has come."""

import re

from apm_checklists.model import Status

USER_STORY = "user story|hist[oó]ria d[eo] usu[aá]rio|用户故事|使用者故事|ユーザーストーリー"
_STATUSES: dict[str, Status] = {"x": "done", "✓": "done", "✔": "done", "~": "in-progress", "/": "in-progress"}
_TICK = r"[✅✓✔☑]\ufe0f?"
DONE = r"(?:(?:already )?(?:done|completed?|finished|shipped|implemented)|already built|conclu[ií]d[oa])"
# "Mark a task done" is work to do, so the word alone counts only in capitals or when it is set apart.
_FINISHED = re.compile(
    rf" (?:[-–—] )?(?:[(\[]?{_TICK} ?(?i:\(?{DONE}\)?)?[)\]]?|(?i:[-–—] {DONE}|[(\[]{DONE}(?: {_TICK})?[)\]])"
    rf"(?: {_TICK})?|(?<=[a-z)] )(?:DONE|COMPLETED?)(?: {_TICK})?)$"
)


def heads_finished_work(heading: str) -> bool:
    """Tell "Done" and "Completed items" from "Done when" and "Completed orders"."""
    return bool(re.fullmatch(rf"(?i)\W*(?:recently )?{DONE}(?: (?:items|tasks|features|work))?\W*", heading))


def begins_with_tick(text: str) -> bool:
    """Such a tick may mean "done", "wanted" or nothing at all."""
    return bool(re.match(rf"\**{_TICK}", text))


def status_of(mark: str) -> Status:
    """Read what stands between a checkbox's brackets."""
    return _STATUSES.get(mark.lower(), "pending")


def without_tick(text: str) -> tuple[str, bool]:
    """Take a closing "✓ COMPLETE" or "(done)" off a line, and tell whether it had one."""
    found = _FINISHED.search(text, max(len(text) - 30, 0))
    return (text[: found.start()], True) if found else (text, False)
