"""Interviews, each with its brief, as rows in PostgreSQL."""

import re
from dataclasses import replace

import msgspec

from apm_brief.application.ports import interview_moved_on
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.plans.plan import PlanKey
from apm_operations import postgres_store
from apm_postgres import Schema, check_names
from apm_postgres.database import Database

_TABLES = """
CREATE TABLE interviews (
    project text NOT NULL,
    id text NOT NULL,
    revision bigint NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    body bytea NOT NULL,  -- JSON, as bytes because jsonb can't hold a NUL
    PRIMARY KEY (project, id)
);
"""

SCHEMA = Schema("apm_brief", {"interviews": [_TABLES], **postgres_store.MIGRATIONS})

_SAVE = """
INSERT INTO interviews (project, id, revision, body) VALUES (%s, %s, %s, %b)
ON CONFLICT (project, id) DO UPDATE SET revision = excluded.revision, body = excluded.body, updated_at = now()
WHERE interviews.revision = excluded.revision - 1
"""
_ID = re.compile(r"[a-z0-9-]{1,80}")


class PostgresInterviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: PlanKey, interview_id: str) -> Interview | None:
        check_names(key.project)
        if not _ID.fullmatch(interview_id):
            return None
        query = "SELECT body FROM interviews WHERE project = %s AND id = %s"
        row = await self._database.run(
            lambda connection: connection.execute(query, [key.project, interview_id], binary=True).fetchone()
        )
        return msgspec.json.decode(row[0], type=Interview) if row else None

    async def save(self, key: PlanKey, interview: Interview) -> Interview:
        check_names(key.project)
        following = replace(interview, revision=interview.revision + 1)
        row = [key.project, following.id, following.revision, msgspec.json.encode(following)]
        if not await self._database.run(lambda connection: connection.execute(_SAVE, row).rowcount):
            raise interview_moved_on(interview.id)
        return following
