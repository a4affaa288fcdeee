"""What a Backlog.md project's own words for statuses mean."""

from collections.abc import Mapping
from typing import Any

from apm_task.adapters.plan_format.values import status_of, text_of
from apm_task.domain.plan.task import Status
from apm_text import letters


def statuses_in(config: Mapping[str, Any]) -> dict[str, Status]:
    """Give the statuses that only their place on the board explains, by their letters.

    Work starts in the default column, goes on in the next and ends in the last. Any other column may as well mean
    "blocked" as "testing", so it is left out.
    """
    columns = config.get("statuses")
    words = [letters(text_of(each)) for each in columns] if isinstance(columns, list) else []
    default = letters(text_of(config.get("default_status"))) or next(iter(words), "")
    later = words[words.index(default) + 1 :] if default in words else words[1:]
    named = set(map(status_of, later))
    placed = {default: Status.PENDING}
    if later and Status.DONE not in named:
        # A board may end in "Won't do", after the column for finished work.
        later = [word for word in later if status_of(word) is not Status.CANCELLED]
        placed |= dict.fromkeys(later[-1:], Status.DONE)
    if len(later) > 1 and Status.IN_PROGRESS not in named:
        placed[later[0]] = Status.IN_PROGRESS
    return {word: status for word, status in placed.items() if status_of(word) is None}
