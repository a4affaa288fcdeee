"""A link as the plan stores it, where all that a sync remembers is a pair of strings by name.

- A field: its value on each side.
- `notes`: the ids of the notes that were posted.
- `blocker.<item id>`: of a blocker that no task is linked to, its project and state, and its key while it is open.
- Those that `domain/sync/tasks.py` names.
- `dependencies.<item id>`: the edge's standings, and `blocked_by` if Plane has it.
- `dependencies`: a checksum of Plane's blockers, and how fresh they are.

A merge takes a pair whole from one side, and dependencies one by one. That is why each edge has a pair of its own.
"""

from collections.abc import Mapping
from typing import Any

from apm_contracts.task.v1 import task_pb2
from apm_plane.domain.model import NEVER, stored_moment
from apm_plane.domain.sync.edges import Edges, Freshness, Ids
from apm_plane.domain.sync.tasks import Baseline, Link, Outsider, digest

_POSTED, _EDGES, _EDGE = "notes", "dependencies", "dependencies."
_OUTSIDER = "blocker."
_FACTS = ("assigned_to", "due", "attachments", "has_images")
_STANDINGS = ("agreed", "dropped", "refused", "disputed")
_MARKS = {Freshness.NO_HISTORY: "unknown", Freshness.UNREAD: "unread", Freshness.READ: "", Freshness.WRITTEN: "~"}


def decode_link(message: task_pb2.PlaneLink) -> Link | None:
    if not message.item_id:
        return None
    pairs = {name: Baseline(each.local, each.remote) for name, each in message.baselines.items()}
    posted = tuple(pairs.pop(_POSTED, Baseline("", "")).local.split())
    reading = pairs.pop(_EDGES, Baseline("", _MARKS[Freshness.NO_HISTORY]))
    by_item = {name.removeprefix(_EDGE): pairs.pop(name) for name in list(pairs) if name.startswith(_EDGE)}
    edges = _decode_edges(reading, by_item)
    outsiders = {it.removeprefix(_OUTSIDER): _outsider(pairs.pop(it)) for it in list(pairs) if it.startswith(_OUTSIDER)}
    facts: dict[str, Any] = {name: getattr(message, name) for name in _FACTS}
    facts["blocked_by"] = tuple(message.blocked_by)
    facts["seen_at"] = stored_moment(message.seen_at) or NEVER
    texts = message.workspace, message.project_id, message.item_id, message.key, message.url
    return Link(*texts, pairs, edges, posted, outsiders, **facts)


def _outsider(pair: Baseline) -> Outsider:
    project_id, _, state_id = pair.local.partition(" ")
    return Outsider(project_id, state_id, pair.remote)


def encode_link(link: Link | None) -> task_pb2.PlaneLink:
    if link is None:
        return task_pb2.PlaneLink()
    pairs = {**link.baselines, _POSTED: Baseline(" ".join(link.posted), ""), **_encode_edges(link.edges)}
    pairs |= {
        _OUTSIDER + name: Baseline(f"{it.project_id} {it.state_id}", it.key) for name, it in link.outsiders.items()
    }
    return task_pb2.PlaneLink(
        workspace=link.workspace,
        project_id=link.project_id,
        item_id=link.item_id,
        key=link.key,
        url=link.url,
        baselines={name: task_pb2.Baseline(**each._asdict()) for name, each in pairs.items() if any(each)},
        blocked_by=link.blocked_by,
        seen_at=link.seen_at.isoformat(timespec="microseconds") if link.seen_at != NEVER else "",
        **{name: getattr(link, name) for name in _FACTS},
    )


def _decode_edges(reading: Baseline, by_item: Mapping[str, Baseline]) -> Edges:
    ids = {name: frozenset(each for each in by_item if name in by_item[each].local) for name in _STANDINGS}
    blockers = frozenset(each for each in by_item if by_item[each].remote)
    checksum, mark = reading
    freshness, as_of = Freshness.NO_HISTORY if mark == _MARKS[Freshness.NO_HISTORY] else Freshness.UNREAD, NEVER
    # With another checksum, a merge has mixed two readings.
    if checksum == _checksum(blockers) and (moment := stored_moment(mark.removeprefix("~"))):
        freshness, as_of = Freshness.WRITTEN if mark.startswith("~") else Freshness.READ, moment
    return Edges(**ids, blockers=blockers, freshness=freshness, as_of=as_of)


def _encode_edges(edges: Edges) -> dict[str, Baseline]:
    is_dated = edges.freshness in (Freshness.READ, Freshness.WRITTEN)
    mark = _MARKS[edges.freshness] + (edges.as_of.isoformat() if is_dated else "")
    pairs = {_EDGES: Baseline(_checksum(edges.blockers), mark)} if edges != Edges() else {}
    for each in edges.blockers.union(*(getattr(edges, name) for name in _STANDINGS)):
        standings = " ".join(name for name in _STANDINGS if each in getattr(edges, name))
        pairs[_EDGE + each] = Baseline(standings, "blocked_by" if each in edges.blockers else "")
    return pairs


def _checksum(blockers: Ids) -> str:
    return digest(*sorted(blockers)) if blockers else ""
