"""A replica's copy of one plan, and how it catches up with the database."""

from typing import NamedTuple
from uuid import UUID, uuid4

import msgspec

from apm_postgres.locks import Connection
from apm_task.adapters.plan_format.header import decode_header
from apm_task.adapters.plan_format.tasks import decode_task
from apm_task.adapters.postgres_store.ordered_plan import OrderedPlan
from apm_task.domain.plan.task import Claim, Counters

# One statement, so that all of it is of one moment. `since` is 0, which fetches everything, when the copy is too old
# or of another past: the plan was dropped and made again, or the database was restored from a backup.
_NEWS = """
SELECT plans.id, plans.revision, stamp, last_change, size,
       last_change > 0 AND NOT EXISTS (SELECT FROM changes WHERE plan_id = plans.id AND id = last_change),
       last_task, last_requirement, since,
       CASE WHEN header_revision > since THEN header END,
       tasks.uids, tasks.positions, tasks.bodies, claims.uids, claims.bodies
FROM plans,
LATERAL (
    SELECT coalesce(max(revision), 0) AS since FROM writes
    WHERE plan_id = plans.id AND revision = %(revision)s::bigint AND stamp = %(stamp)s
) AS known,
LATERAL (
    SELECT array_agg(uid) AS uids, array_agg(position) AS positions, array_agg(body) AS bodies FROM tasks
    WHERE plan_id = plans.id AND revision > since AND revision <= plans.revision
) AS tasks,
LATERAL (
    SELECT array_agg(uid) AS uids, array_agg(body) AS bodies FROM claims
    WHERE plan_id = plans.id AND revision > since AND revision <= plans.revision
) AS claims
WHERE project = %(project)s AND name = %(name)s
"""

_decode_claim = msgspec.json.Decoder(Claim).decode


class Head(NamedTuple):
    """Where a plan stands. At revision 0 it does not exist yet."""

    plan_id: UUID
    revision: int = 0
    stamp: UUID = UUID(int=0)
    last_change: int = 0
    size: int = 0


class PlanCopy:
    def __init__(self, project: str, name: str) -> None:
        self.project = project
        self.name = name
        self.head = Head(uuid4())
        self.plan = OrderedPlan()
        self.lacks_history = False  # the latest change is never forgotten, so only a partial restore can cause this

    def catch_up(self, connection: Connection) -> None:
        known = {"project": self.project, "name": self.name, "revision": self.head.revision, "stamp": self.head.stamp}
        row = connection.execute(_NEWS, known, binary=True).fetchone()
        self.lacks_history = bool(row and row[5])
        if row is None:
            if self.head.revision:
                self.head, self.plan = Head(uuid4()), OrderedPlan()
            return
        head = Head(*row[:5])
        if head == self.head:
            return
        last_task, last_requirement, since, header, *columns = row[6:]
        uids, positions, bodies, claim_uids, claim_bodies = (column or () for column in columns)
        # Decoding may fail, so it comes before any change to the copy.
        rows = sorted(zip(positions, map(bytes.decode, uids), bodies, strict=True), key=lambda each: each[0])
        tasks = {uid: decode_task(body) if body else None for _, uid, body in rows}
        claims = [_decode_claim(body) if body else None for body in claim_bodies]
        plan = self.plan if since else OrderedPlan()
        if header:
            plan.header = decode_header(header)
        plan.put_stored(tasks, {uid: position for position, uid, body in rows if body})
        for uid, claim in zip(claim_uids, claims, strict=True):
            plan.set_claim(uid.decode(), claim)
        plan.counters = plan.counters.at_least(Counters(last_task, last_requirement))
        plan.accept()
        self.head, self.plan = head, plan
