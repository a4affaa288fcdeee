"""A plan's claims, history and receipts, in SQLite. The plan itself is never read from here.

A write records itself as pending, renames the plan file, and then confirms. If it dies in between, the next writer
tells by the file's signature whether the rename happened, and confirms or retracts the record.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_task.adapters import records
from apm_task.application.ports import Commit, Receipt
from apm_task.domain.delta import Delta
from apm_task.domain.history import MOST_BYTES, MOST_ENTRIES, Entry
from apm_task.domain.task import Claim, Counters

STATE_VERSION = 1
_LATEST_EDITS_KEPT = 3  # of each task, besides its first, once they have left the history

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE head (json BLOB NOT NULL);
INSERT INTO head VALUES ('{{}}');
CREATE TABLE claims (uid TEXT PRIMARY KEY, json BLOB NOT NULL);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, size INTEGER NOT NULL, action TEXT NOT NULL, entry BLOB NOT NULL, claims BLOB NOT NULL,
    header_before BLOB, header_after BLOB
);
CREATE TABLE edits (
    change_id INTEGER NOT NULL, uid TEXT NOT NULL, task_id TEXT NOT NULL, before BLOB, after BLOB, position INTEGER,
    action TEXT NOT NULL
);
CREATE INDEX edits_by_change ON edits (change_id);
CREATE INDEX edits_by_task ON edits (uid, change_id);
CREATE TABLE receipts (request_id TEXT PRIMARY KEY, change_id INTEGER NOT NULL, outcome BLOB NOT NULL);
CREATE INDEX receipts_by_change ON receipts (change_id);
PRAGMA user_version = {STATE_VERSION};
COMMIT;
"""


class _Pending(Struct, frozen=True):
    signature: str
    change_id: int
    counters: Counters
    request_id: str
    claims: records.ClaimChanges


class Head(Struct, frozen=True):
    signature: str = ""  # of the plan file as AgentPM last wrote it
    change_id: int = 0
    counters: Counters = Counters()
    forgotten_up_to: int = 0
    pending: _Pending | None = None

    def wrote(self, signature: str) -> bool:
        return signature in (self.signature, self.pending.signature if self.pending else None)


class LocalState:
    """Reads as empty until the first write creates the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._writable = False

    def connect(self, *, create: bool) -> None:
        try:
            inode = self.path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            inode = 0
        # Someone deleted the folder, or it was read-only when a read connected.
        if self._connection and (inode != self._inode or (create and not self._writable)):
            self.close()
        if self._connection or not (inode or create):
            return
        connection = sqlite3.connect(self.path, timeout=15, isolation_level=None, check_same_thread=False)
        try:
            [(version,)] = connection.execute("PRAGMA user_version")
            if version > STATE_VERSION:
                raise ApmError(Code.FORMAT_TOO_NEW, f"{self.path} was written by a newer AgentPM. Upgrade this one.")
            if not version and create:
                connection.executescript(_SCHEMA)
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;")
            if version or create:
                self._connection, self._inode = connection, self.path.stat().st_ino
                self._writable = os.access(self.path, os.W_OK)
        finally:
            if self._connection is None:
                connection.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def version(self) -> object:
        """Differs after another process has written."""
        return (self._connection, self.rows("PRAGMA data_version"))

    def head(self) -> Head:
        rows = self.rows("SELECT json FROM head")
        return msgspec.json.decode(rows[0][0], type=Head) if rows else Head()

    def claims(self) -> dict[str, Claim]:
        return {uid: msgspec.json.decode(claim, type=Claim) for uid, claim in self.rows("SELECT uid, json FROM claims")}

    def receipt(self, request_id: str) -> Receipt | None:
        rows = self.rows("SELECT change_id, outcome FROM receipts WHERE request_id = ?", request_id)
        return Receipt(*rows[0]) if rows else None

    def entries(self) -> list[Entry]:
        head = self.head()
        query = "SELECT entry FROM changes WHERE id > ? AND id <= ? ORDER BY id DESC"
        rows = self.rows(query, head.forgotten_up_to, head.change_id)
        return [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]

    def delta_of(self, change_id: int) -> Delta:
        [(claims, *headers)] = self.rows(
            "SELECT claims, header_before, header_after FROM changes WHERE id = ?", change_id
        )
        edits = self.rows("SELECT before, after, position FROM edits WHERE change_id = ? ORDER BY rowid", change_id)
        return Delta(
            tuple(records.edit_of(*row) for row in edits),
            records.headers_of(*headers),
            records.claim_changes_of(claims),
        )

    def changes_to(self, name: str) -> set[int]:
        return {row[0] for row in self.rows("SELECT change_id FROM edits WHERE uid = ?1 OR task_id = ?1", name)}

    def record(self, commits: Sequence[Commit], signature: str, counters: Counters) -> int:
        """Record a write as pending, and give its entry's id. Only the last commit may have claims or a receipt."""
        last = commits[-1]
        with self._transaction() as connection:
            head = self.head()
            change_id = head.change_id
            for commit in commits:
                if commit.entry:
                    change_id += 1
                    _insert_change(connection, replace(commit.entry, id=change_id), commit)
            self._put_claims({uid: after for uid, (_, after) in last.delta.claims.items()})
            if last.request_id:
                receipt = (last.request_id, change_id if last.entry else 0, last.outcome)
                connection.execute("INSERT INTO receipts VALUES (?, ?, ?)", receipt)
            pending = _Pending(signature, change_id, counters, last.request_id, dict(last.delta.claims))
            self._put_head(replace(head, pending=pending))
        return change_id if last.entry else 0

    def record_alone(self, commit: Commit, counters: Counters) -> int:
        """Record and confirm, with one sync, a write that leaves the plan's file as it is."""
        with self._transaction():
            signature = self.head().signature
            change_id = self.record([commit], signature, counters)
            self.settle(signature)
        return change_id

    def settle(self, signature: str | None) -> None:
        """Confirm the pending write if the plan file has its signature, and otherwise retract it."""
        head = self.head()
        if (pending := head.pending) is None:
            return
        with self._transaction() as connection:
            if pending.signature == signature:
                forgotten = self._forget_oldest(head.forgotten_up_to, pending.change_id)
                self._put_head(Head(pending.signature, pending.change_id, pending.counters, forgotten))
                return
            connection.execute("DELETE FROM changes WHERE id > ?", (head.change_id,))
            connection.execute("DELETE FROM edits WHERE change_id > ?", (head.change_id,))
            connection.execute("DELETE FROM receipts WHERE request_id = ?", (pending.request_id,))
            self._put_claims({uid: before for uid, (before, _) in pending.claims.items()})
            self._put_head(replace(head, pending=None))

    def _forget_oldest(self, forgotten: int, newest: int) -> int:
        """Bound the history, and give the last change that is no longer in it."""
        limit = max(forgotten, newest - MOST_ENTRIES)
        [(total,)] = self.rows("SELECT total(size) FROM changes WHERE id > ?", limit)
        if total > MOST_BYTES:
            for change_id, size in self.rows(
                "SELECT id, size FROM changes WHERE id > ? AND id < ? ORDER BY id", limit, newest
            ):
                if total > MOST_BYTES:
                    limit, total = change_id, total - size
        if limit > forgotten:
            self._forget(forgotten, limit)
        self.rows("DELETE FROM receipts WHERE rowid <= (SELECT max(rowid) FROM receipts) - ?", MOST_ENTRIES)
        return limit

    def _forget(self, forgotten: int, limit: int) -> None:
        """Drop these changes, but for a few edits of each task and the last of the header, which undo a rewind."""
        for uid, _ in self.rows(
            "SELECT uid, max(change_id) FROM edits WHERE change_id > ? AND change_id <= ? GROUP BY +uid",
            forgotten,
            limit,
        ):
            query = "SELECT rowid, after IS NULL FROM edits WHERE uid = ? AND change_id <= ? ORDER BY change_id"
            rows = self.rows(query, uid, limit)
            is_deleted = rows[-1][1]
            for rowid, _ in rows if is_deleted else rows[1:-_LATEST_EDITS_KEPT]:
                self.rows("DELETE FROM edits WHERE rowid = ?", rowid)
        self.rows(
            """DELETE FROM changes WHERE id <= ?1
               AND id IS NOT (SELECT max(id) FROM changes WHERE id <= ?1 AND header_after NOT NULL)""",
            limit,
        )
        self.rows("DELETE FROM receipts WHERE change_id > ? AND change_id <= ?", forgotten, limit)

    def _put_claims(self, claims: dict[str, Claim | None]) -> None:
        for uid, claim in claims.items():
            if claim:
                self.rows("INSERT OR REPLACE INTO claims VALUES (?, ?)", uid, msgspec.json.encode(claim))
            else:
                self.rows("DELETE FROM claims WHERE uid = ?", uid)

    def _put_head(self, head: Head) -> None:
        self.rows("UPDATE head SET json = ?", msgspec.json.encode(head))

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall() if self._connection else []

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        assert self._connection is not None
        if self._connection.in_transaction:
            yield self._connection
            return
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection


def _insert_change(connection: sqlite3.Connection, entry: Entry, commit: Commit) -> None:
    delta = commit.delta
    edits = [(entry.id, edit.task.uid, edit.task.id, *records.edit_row(edit), entry.action) for edit in delta.edits]
    headers = records.header_row(delta)
    size = len(commit.outcome) + sum(
        len(text or b"") for text in (*headers, *(text for row in edits for text in row[3:5]))
    )
    encoded = (msgspec.json.encode(entry), msgspec.json.encode(dict(delta.claims)))
    connection.execute(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", (entry.id, size, entry.action, *encoded, *headers)
    )
    connection.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)", edits)
