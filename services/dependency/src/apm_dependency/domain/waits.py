"""What the task service's inbox says that a task waits for, which the graph alone can't tell."""

from typing import NamedTuple

from apm_dependency.domain.remaining import Reason
from apm_errors import Advice, Remedy
from apm_text import quote_inline, shorten

_KINDS = {
    "question": (Reason.QUESTION, "Task {id} is parked with a question: {quoted}."),
    "parked": (Reason.PARKED, "Task {id} is parked: {quoted}."),
    "review": (Reason.REVIEW, "Task {id} is in review, and waits for approval."),
    "landing": (Reason.REVIEW, "{text}"),
    "expired": (Reason.EXPIRED, "Task {id} was abandoned. {text}"),
}


class Wait(NamedTuple):
    reason: Reason
    advice: Advice


def wait_of(kind: str, task_id: str, text: str, remedies: tuple[Remedy, ...]) -> Wait | None:
    if kind not in _KINDS:
        return None
    reason, words = _KINDS[kind]
    return Wait(reason, Advice(words.format(id=task_id, text=text, quoted=quote_inline(shorten(text, 300))), remedies))
