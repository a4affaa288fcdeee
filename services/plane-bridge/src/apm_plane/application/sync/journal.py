"""What the journal holds, and its stored form."""

from contextlib import suppress

import msgspec

from apm_errors import ApmError, Code
from apm_plane.domain.sync.tasks import Baseline

_VERSION = 1
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_COMMENTS = ":comments"


class Intent(msgspec.Struct, frozen=True, omit_defaults=True):
    """A write to Plane that is about to be sent."""

    uid: str
    at: float
    item_id: str = ""  # empty if the write makes the item
    baselines: dict[str, Baseline] = {}  # as they are if the write goes through
    blockers: frozenset[str] = frozenset()


class _Version(msgspec.Struct):
    version: int


class _Stored(_Version):
    intents: list[Intent]
    # What may have changed behind our writes: an item's id stands for its blockers, and `comments_of` it for its
    # comments. In the plan, each check would be a change to commit.
    unchecked: list[str] = []
    looks: dict[str, str] = {}  # how far earlier syncs got in looking for new items, by project or rule


def comments_of(item_id: str) -> str:
    return item_id + _COMMENTS


def item_of(check: str) -> str:
    return check.removesuffix(_COMMENTS)


def refuse_newer_journal(content: bytes) -> None:
    with suppress(*_UNREADABLE):
        if msgspec.json.decode(content, type=_Version).version > _VERSION:
            raise ApmError(Code.FORMAT_TOO_NEW, "A newer AgentPM has synced this plan. Upgrade to sync it.")


def decode_journal(content: bytes) -> _Stored:
    try:
        return msgspec.json.decode(content, type=_Stored)
    except _UNREADABLE:
        return _Stored(_VERSION, [])  # without it, an unfinished write may read as a conflict, and no worse


def encode_journal(intents: list[Intent], unchecked: list[str], looks: dict[str, str]) -> bytes:
    return msgspec.json.encode(_Stored(_VERSION, intents, unchecked, looks))
