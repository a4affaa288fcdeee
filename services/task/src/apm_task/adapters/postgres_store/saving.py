"""Stores one write: the rows that it changed, its history entry and its receipt."""

import hashlib
from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

import msgspec
from msgspec.structs import replace

from apm_postgres.locks import Connection
from apm_task.adapters import records
from apm_task.adapters.plan_format.document import size_of_header, size_of_task
from apm_task.adapters.plan_format.header import encode_header
from apm_task.adapters.plan_format.tasks import encode_task
from apm_task.adapters.postgres_store.plan_copy import Head, PlanCopy
from apm_task.application.ports import Commit
from apm_task.domain.history.abridging import abridged
from apm_task.domain.history.entries import MOST_BYTES, MOST_ENTRIES
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.limits import check_plan_size
from apm_task.domain.plan.task import Header

_WRITES_BETWEEN_TIDYINGS = 64
_RECEIPT_SECONDS = 3600  # many agents make MOST_ENTRIES writes in less time than a retry takes

# One statement, since each round trip is time for which the plan's other writers wait.
_SAVE = """
WITH plan AS (
    INSERT INTO plans VALUES (
        %(plan_id)s, %(project)s, %(name)s, %(revision)s::bigint, %(stamp)s, coalesce(%(header)b::bytea, ''),
        %(revision)s, %(last_task)s, %(last_requirement)s, %(last_change)s, %(size)s
    )
    ON CONFLICT (id) DO UPDATE SET
        revision = excluded.revision, stamp = excluded.stamp, last_task = excluded.last_task,
        last_requirement = excluded.last_requirement, last_change = excluded.last_change, size = excluded.size,
        header = coalesce(%(header)b, plans.header),
        header_revision = CASE WHEN %(header)b IS NULL THEN plans.header_revision ELSE excluded.revision END
), edited AS (
    SELECT * FROM unnest(
        %(uids)b::bytea[], %(ids)b::bytea[], %(befores)b::bytea[], %(afters)b::bytea[], %(bodies)b::bytea[],
        %(positions)s::bigint[], %(left_positions)s::integer[]
    ) WITH ORDINALITY AS edit (uid, task_id, before, after, body, position, left_position, number)
), task AS (
    INSERT INTO tasks (plan_id, uid, revision, position, body)
    SELECT %(plan_id)s, uid, %(revision)s, position, coalesce(body, after) FROM edited
    ON CONFLICT (uid_hash, plan_id) DO UPDATE
    SET revision = excluded.revision, position = excluded.position, body = excluded.body
), claim AS (
    INSERT INTO claims (plan_id, uid, revision, body)
    SELECT %(plan_id)s, uid, %(revision)s, body
    FROM unnest(%(claim_uids)b::bytea[], %(claims)b::bytea[]) AS claim (uid, body)
    ON CONFLICT (uid_hash, plan_id) DO UPDATE SET revision = excluded.revision, body = excluded.body
), change AS (
    INSERT INTO changes
    SELECT %(plan_id)s, %(change_id)s::bigint, %(change_size)s, %(entry)b::bytea, %(claim_changes)b,
           %(header_before)b::bytea, %(header_after)b::bytea
    WHERE %(change_id)s > 0
), history AS (
    INSERT INTO edits
    SELECT %(plan_id)s, %(change_id)s, number, uid, task_id, before, after, left_position FROM edited
    WHERE %(change_id)s > 0
)
INSERT INTO writes (plan_id, revision, stamp, request_hash, change_id, outcome)
VALUES (%(plan_id)s, %(revision)s, %(stamp)s, %(request_hash)b, %(change_id)s, %(outcome)b)
"""

_MOVE = """
UPDATE tasks SET position = moved.position, revision = %s
FROM unnest(%b::bytea[], %s::bigint[]) AS moved (uid, position)
WHERE uid_hash = sha256(moved.uid) AND plan_id = %s
"""

_FORGET_CHANGES = """
DELETE FROM changes WHERE plan_id = %(plan_id)s AND id < %(last_change)s AND id <= (
    SELECT max(id) FROM (
        SELECT id, sum(size) OVER (ORDER BY id DESC) AS size_from_here FROM changes WHERE plan_id = %(plan_id)s
    ) AS kept
    WHERE id <= %(last_change)s::bigint - %(most_entries)s OR size_from_here > %(most_bytes)s
)
"""

# A replica whose revision is forgotten loads the whole plan, so it no longer needs to hear of earlier removals.
_FORGET_WRITES = """
WITH oldest AS (
    SELECT revision FROM writes WHERE plan_id = %(plan_id)s
    AND (revision > %(revision)s::bigint - %(most_entries)s OR at > now() - make_interval(secs => %(seconds)s))
    ORDER BY revision LIMIT 1
), forgotten AS (
    DELETE FROM writes WHERE plan_id = %(plan_id)s AND revision < (SELECT revision FROM oldest) RETURNING revision
), removed AS (
    DELETE FROM tasks WHERE plan_id = %(plan_id)s AND revision = ANY(ARRAY(SELECT * FROM forgotten)) AND body IS NULL
)
DELETE FROM claims WHERE plan_id = %(plan_id)s AND revision = ANY(ARRAY(SELECT * FROM forgotten)) AND body IS NULL
"""


def request_hash(plan_id: UUID, request_id: str) -> bytes:
    return hashlib.sha256(plan_id.bytes + request_id.encode()).digest()


def save(connection: Connection, copy: PlanCopy, commit: Commit, new_positions: Mapping[str, int]) -> Head:
    """Give where the plan will stand once the transaction is committed."""
    delta, plan, old = commit.delta, copy.plan, copy.head
    edits = _edit_columns(commit, plan.positions, new_positions)
    size_before, size_after = (sum(len(body or b"") for body in edits[side]) for side in ("befores", "afters"))
    size = old.size + _growth(edits, delta, None if old.revision else plan.header)
    if size > old.size:
        check_plan_size(size)
    head = Head(old.plan_id, old.revision + 1, uuid4(), old.last_change + bool(commit.entry), size)
    header_before, header_after = records.header_row(delta)
    change_id = head.last_change if commit.entry else 0
    change_size = size_before + size_after + len(header_before or b"") + len(header_after or b"")
    values = {
        **head._asdict(),
        **edits,
        "project": copy.project,
        "name": copy.name,
        "header": header_after if old.revision else encode_header(plan.header),
        "last_task": plan.counters.task,
        "last_requirement": plan.counters.requirement,
        "claim_uids": [uid.encode() for uid in delta.claims],
        "claims": [msgspec.json.encode(claim) if claim else None for _, claim in delta.claims.values()],
        "change_id": change_id,
        "change_size": change_size,
        "entry": msgspec.json.encode(replace(commit.entry, id=change_id)) if commit.entry else None,
        "claim_changes": msgspec.json.encode(dict(delta.claims)),
        "header_before": header_before,
        "header_after": header_after,
        "request_hash": request_hash(head.plan_id, commit.request_id) if commit.request_id else None,
        "outcome": commit.outcome if commit.request_id else None,
    }
    connection.execute(_SAVE, values)
    if moved := list(new_positions.keys() - {edit.task.uid for edit in delta.edits}):
        uids, positions = [uid.encode() for uid in moved], [new_positions[uid] for uid in moved]
        connection.execute(_MOVE, [head.revision, uids, positions, head.plan_id])
    if head.revision % _WRITES_BETWEEN_TIDYINGS == 0 or change_size > MOST_BYTES // _WRITES_BETWEEN_TIDYINGS:
        limits = {"most_entries": MOST_ENTRIES, "most_bytes": MOST_BYTES, "seconds": _RECEIPT_SECONDS}
        for statement in (_FORGET_CHANGES, _FORGET_WRITES):
            connection.execute(statement, head._asdict() | limits)
    return head


def _growth(edits: Mapping[str, list[Any]], delta: Delta, first_header: Header | None) -> int:
    """Measure a write by the file that an export would be, so that every export can be imported."""
    # Notes that the history leaves out are on both sides, so they make no difference.
    before, after = (sum(map(size_of_task, filter(None, edits[side]))) for side in ("befores", "afters"))
    if first_header:
        after += size_of_header(first_header)
    elif delta.header:
        after += size_of_header(delta.header[1]) - size_of_header(delta.header[0])
    return after - before


def _edit_columns(commit: Commit, old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, list[Any]]:
    tasks = [edit.task for edit in commit.delta.edits]
    kept = list(map(abridged, commit.delta.edits))
    rows = list(map(records.edit_row, kept))
    return {
        "uids": [task.uid.encode() for task in tasks],
        "ids": [task.id.encode() for task in tasks],
        "befores": [row[0] for row in rows],
        "afters": [row[1] for row in rows],
        "bodies": [
            None if each is edit else encode_task(edit.task)
            for edit, each in zip(commit.delta.edits, kept, strict=True)
        ],
        "left_positions": [row[2] for row in rows],
        "positions": [new.get(task.uid) or old[task.uid] for task in tasks],
    }
