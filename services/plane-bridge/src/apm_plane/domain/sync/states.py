"""Statuses as a project's states, and back."""

import re
from collections.abc import Mapping, Sequence

from apm_errors import ApmError, Code
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import State
from apm_text import shorten

SETTING = "PLANE_SYNC_STATES"
# The first status of a group is the one that the group means.
GROUPS = {
    "pending": "unstarted",
    "in-progress": "started",
    "review": "started",
    "done": "completed",
    "deferred": "backlog",
    "cancelled": "cancelled",
}


def chosen_names(setting: str) -> dict[str, str]:
    """Read "review=In Review, pending=Ready" as the name of a state for each status."""
    names = {}
    for pair in filter(str.strip, re.split(r",(?=[^,=]*=|\s*$)", setting)):
        status, _, name = (part.strip() for part in pair.partition("="))
        status = re.sub("[ _]", "-", status.lower())
        if status not in GROUPS or not name:
            message = (
                f"{SETTING} has {shorten(pair.strip(), 100)!r}. Write it like review=In Review,pending=Ready. "
                f"The statuses are {', '.join(GROUPS)}."
            )
            raise ApmError(Code.NOT_CONFIGURED, message)
        names[status] = name
    return names


class StateMap:
    def __init__(self, states: Sequence[State], chosen: Mapping[str, State]) -> None:
        """`states` are in workflow order, and `chosen` is by status."""
        self._states = {state.id: state for state in states}
        self._chosen = chosen

    def name_of(self, state_id: str) -> str:
        return self._states[state_id].name if state_id in self._states else "no state"

    def status_of(self, state_id: str) -> str:
        if (state := self._states.get(state_id)) is None:
            return "pending"
        if named := [status for status in GROUPS if self._chosen.get(status) == state]:
            return named[0]
        if state.group == "started" and "review" in state.name.casefold() and "review" not in self._chosen:
            return "review"
        return next((status for status, group in GROUPS.items() if group == state.group), "pending")

    def state_for(self, status: str) -> State:
        if state := self._nearest(status):
            return state
        message = f"The project has no state in the group {GROUPS[status]}. Add one, or name another in {SETTING}."
        raise ApmError(PlaneCode.STATE_NOT_FOUND, message)

    def fits(self, status: str, state_id: str) -> bool:
        """Say whether the state is as near to the status as this project's states can come."""
        nearest = self._nearest(status)
        return self.status_of(state_id) in (status, nearest and self.status_of(nearest.id))

    def _nearest(self, status: str) -> State | None:
        if status in self._chosen:
            return self._chosen[status]
        if status == "review" and not any(self.status_of(each) == status for each in self._states):
            return self._nearest("in-progress")
        group = [state for state in self._states.values() if state.group == GROUPS[status]]
        return min(group, key=lambda state: (self.status_of(state.id) != status, not state.is_default), default=None)
