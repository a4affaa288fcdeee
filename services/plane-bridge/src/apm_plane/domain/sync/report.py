"""What a sync did or would do."""

from dataclasses import dataclass, field
from typing import NamedTuple

from apm_errors import Notice
from apm_text import counted

REQUESTS_A_MINUTE = 60


class Change(NamedTuple):
    uid: str
    action: str  # create, update or comment; in Plane also (un)relate; in the plan also link or (un)depend
    field: str = ""
    before: str = ""
    after: str = ""


class Conflict(NamedTuple):
    uid: str
    field: str
    local: str
    plane: str


@dataclass
class Report:
    to_plane: list[Change] = field(default_factory=list)
    from_plane: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    requests: int = 0  # that an apply would make
    _warnings: dict[Notice, bool] = field(default_factory=dict)  # and whether each is a sync's only chance to say it

    @property
    def warnings(self) -> list[Notice]:
        return list(self._warnings)

    def warn(self, notice: Notice, *, only_now: bool = False) -> None:
        """`only_now` is for what the next pass would not find again, such as what a write has done."""
        self._warnings[notice] = only_now

    def completed_part(self) -> "Report":
        """Give the part that stays true when the sync starts again, or fails."""
        done = {notice: True for notice, only_now in self._warnings.items() if only_now}
        return Report(self.to_plane, self.from_plane, _warnings=done)


def seconds_for(requests: int) -> int:
    """Give the wait at Plane's usual limit, of which the first minute's requests go at once."""
    return max(requests - 1, 0) // REQUESTS_A_MINUTE * 60


def tally(report: Report, *, is_preview: bool) -> str:
    if not (report.to_plane or report.from_plane or report.conflicts):
        return "Nothing to sync."
    made = "to make" if is_preview else "made"
    return (
        f"{counted(len(report.to_plane), 'change')} {made} in Plane, and {len(report.from_plane):,} in the plan. "
        f"{counted(len(report.conflicts), 'conflict')}."
    )
