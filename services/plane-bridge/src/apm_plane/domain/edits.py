"""What a caller asks to write, and the checks that need no request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from apm_errors import ApmError, Code, invalid
from apm_plane.domain.html_writing import storable
from apm_plane.domain.model import MAX_TITLE_LENGTH, PRIORITIES, Item, ItemFields
from apm_text import shorten

MAX_TEXT_BYTES = 1 << 20


@dataclass(frozen=True)
class Edit:
    """None leaves a field alone. An empty date clears it."""

    title: str | None = None
    description: str | None = None
    state: str | None = None
    priority: str | None = None
    assignees: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    start_date: str | None = None
    target_date: str | None = None

    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    def plain_fields(self, current: Item | None = None) -> ItemFields:
        """Check the edit, and give those of its fields that are written as they are."""
        check_size("description", self.description or "")
        fields = ItemFields()
        if self.title is not None:
            fields["name"] = _title(self.title)
        if self.priority is not None:
            if self.priority not in PRIORITIES:
                raise _invalid("priority", f"one of {', '.join(PRIORITIES)}", self.priority)
            fields["priority"] = self.priority
        if self.start_date is not None:
            fields["start_date"] = _date("start_date", self.start_date)
        if self.target_date is not None:
            fields["target_date"] = _date("target_date", self.target_date)
        if self.start_date or self.target_date:
            # Plane compares the two only when one request has both.
            start = fields.get("start_date", current.start_date if current else None)
            target = fields.get("target_date", current.target_date if current else None)
            if start and target and start > target:
                raise invalid(
                    "start_date", f"({start}) would be after target_date ({target}). Change or clear one of them."
                )
        return fields


def check_size(argument: str, text: str) -> None:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, f"{argument} is over the limit of 1 MB. Shorten it.", argument=argument)


def _title(text: str) -> str:
    title = " ".join(line.strip() for line in storable(text).split("\n") if line.strip())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        length = f"1 to {MAX_TITLE_LENGTH} characters, not {len(title):,}"
        raise invalid("title", f"must have {length}. Details go in the description.")
    return title


def _date(argument: str, text: str) -> str | None:
    if not text:
        return None
    try:
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return date.fromisoformat(text).isoformat()
    except ValueError:
        pass
    raise _invalid(argument, "a real date written as YYYY-MM-DD, or null to clear it", text)


def _invalid(argument: str, expected: str, value: str) -> ApmError:
    return invalid(argument, f"must be {expected}, not {shorten(value, 100)!r}.")
