"""Which change an undo means when it names none. Others write to the plan all the time, so it is never theirs."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, remedy
from apm_task.domain.history.entries import REWIND, Entry, Owner, undone_by
from apm_task.domain.history.settling import unsettled
from apm_task.domain.plan.plan import Plan
from apm_text import shorten

CHANGE_NOT_FOUND = "CHANGE_NOT_FOUND"
LAND = "land"  # recorded by whoever happens to call next
LIST_CHANGES = remedy("history", "list the changes")

_SYNC_LINKS = "sync links"  # changes only Plane links, which undo leaves alone
_FROM_OTHERS = ("sync", "sync import", _SYNC_LINKS, "pull", LAND)  # whoever asked to have it brought in
_MOST_LISTED = 5


def own_latest(plan: Plan, newest_first: Sequence[Entry], owner: Owner | None) -> Entry:
    standing, rewinds = list(_standing(newest_first)), unsettled(newest_first)
    if rewinds and not plan.tasks and standing[0].action == REWIND:  # all is gone, so nobody's work can be hit
        return rewinds[0]
    made = (each for each in standing if each.owner and replace(each.owner, or_agent="") == owner)
    own = next((each for each in made if each.action not in _FROM_OTHERS), None)
    if own is None:
        raise _ask("You have no change of your own to undo.", standing)
    if own.owner and (agent := shorten(own.owner.or_agent, 60)):
        raise _ask(f"Change {own.id} may be yours or that of {agent}, who works under your login.", standing)
    if rewinds and rewinds[0].id > own.id:
        raise _ask(f"The plan was rewound after your latest change ({own.id}), so you may mean either.", standing)
    return own


def is_latest(entry: Entry, newest_first: Sequence[Entry]) -> bool:
    return entry in (newest_first[0], next(_standing(newest_first), None))


def _standing(newest_first: Sequence[Entry]) -> Iterator[Entry]:
    undone = undone_by(newest_first)
    return (each for each in newest_first if not each.undoes and each.id not in undone and each.action != _SYNC_LINKS)


def _ask(reason: str, standing: Sequence[Entry]) -> ApmError:
    if not standing:
        return ApmError(CHANGE_NOT_FOUND, "There is nothing to undo.", LIST_CHANGES)
    recent = standing[:_MOST_LISTED]
    listed = ", ".join(f"{each.id} by {shorten(each.actor, 60)} ({shorten(each.summary, 100)})" for each in recent)
    return ApmError(
        CHANGE_NOT_FOUND,
        f"{reason} The latest changes are: {listed}.",
        remedy("undo", "take one of them back", changeId=YOURS),
        changes=[{"changeId": each.id, "actor": each.actor, "summary": each.summary} for each in recent],
    )
