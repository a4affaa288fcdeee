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
from apm_task.adapters.file_store import whole_tasks
from apm_task.adapters.plan_format.tasks import encode_task
from apm_task.application.ports import Commit, Receipt
from apm_task.domain.history.abridging import abridged
from apm_task.domain.history.entries import ACCEPT, MOST_BYTES, MOST_ENTRIES, REWIND, UNDO, Entry
from apm_task.domain.history.settling import unsettled
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.task import Claim, Counters

_LATEST_EDITS_KEPT = 3  # of each task, besides its first, once they have left the history

_VERSION_1 = """
CREATE TABLE head (json BLOB NOT NULL);
INSERT INTO head VALUES ('{}');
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
"""
_VERSION_2 = """
ALTER TABLE edits ADD COLUMN digests BLOB;
CREATE TABLE pieces (uid TEXT NOT NULL, digest BLOB NOT NULL, piece BLOB NOT NULL, PRIMARY KEY (uid, digest));
CREATE INDEX changes_by_action ON changes (action);
"""
_MIGRATIONS = (_VERSION_1, _VERSION_2)
STATE_VERSION = len(_MIGRATIONS)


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
    kept_rewinds: tuple[int, ...] = ()  # no later than that, yet still in the history since they are unsettled

    def wrote(self, signature: str) -> bool:
        return signature in (self.signature, self.pending.signature if self.pending else None)


class _Identity(Struct, frozen=True):
    inode: int
    frozen_at: int


class LocalState:
    """Reads as empty until the first write creates the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._connected_to: _Identity | None = None
        self._writable = False

    def connect(self, *, create: bool) -> None:
        identity = self._identity(create)
        # Someone deleted the folder, or it was read-only or outdated when a read connected.
        if self._connection and (identity != self._connected_to or (create and not self._writable)):
            self.close()
        if self._connection or not (identity or create):
            return
        uri = self.path.as_uri() + ("?immutable=1" if identity and identity.frozen_at else "")
        connection = sqlite3.connect(uri, uri=True, timeout=15, isolation_level=None, check_same_thread=False)
        try:
            [(version,)] = connection.execute("PRAGMA user_version")
            if version > STATE_VERSION:
                raise ApmError(Code.FORMAT_TOO_NEW, f"{self.path} was written by a newer AgentPM. Upgrade this one.")
            if not version and create:
                connection.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")
            if version < STATE_VERSION and create:  # a read takes an earlier version as it is
                steps, version = "".join(_MIGRATIONS[version:]), STATE_VERSION
                connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {version}; COMMIT;")
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;")
            if version or create:
                self._connection, self._connected_to = connection, identity or self._identity(create)
                self._writable = version == STATE_VERSION and os.access(self.path, os.W_OK)
        finally:
            if self._connection is None:
                connection.close()

    def _identity(self, is_for_writing: bool) -> _Identity | None:
        try:
            found = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        # SQLite makes a log even to read, which a sandbox may forbid. With no log, the file alone is the whole state.
        is_frozen = not (is_for_writing or os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists())
        return _Identity(found.st_ino, found.st_mtime_ns if is_frozen else 0)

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
        return self._entries(self.head(), "TRUE")

    def entries_on_rewinds(self, head: Head | None = None) -> list[Entry]:
        """Give those that it takes to tell which rewinds are settled."""
        if not self.rows("SELECT 1 FROM changes WHERE action = ? LIMIT 1", REWIND):
            return []
        return self._entries(head or self.head(), f"action IN ('{REWIND}', '{UNDO}', '{ACCEPT}')")

    def _entries(self, head: Head, condition: str) -> list[Entry]:
        rows = self.rows(
            f"SELECT id, entry FROM changes WHERE id <= ? AND {condition} ORDER BY id DESC", head.change_id
        )
        return [
            msgspec.json.decode(entry, type=Entry)
            for change_id, entry in rows
            if change_id > head.forgotten_up_to or change_id in head.kept_rewinds
        ]

    def latest_versions(self, head: Head) -> Iterator[tuple[str, int, bytes | None]]:
        """Give each task's uid, its last change, and all that this left it as."""
        column = "NULL" if self.rows("PRAGMA user_version") == [(1,)] else "digests"
        query = f"""SELECT uid, change_id, after, {column} FROM edits
                    JOIN (SELECT rowid AS last, max(change_id) FROM edits WHERE change_id <= ? GROUP BY uid)
                    ON edits.rowid = last"""
        for uid, change_id, after, digests in self.rows(query, head.change_id):
            whole = whole_tasks.load(self._connection, uid, digests) if digests and self._connection else None
            yield uid, change_id, whole or after

    def delta_of(self, change_id: int) -> Delta:
        [change] = self.rows("SELECT claims, header_before, header_after FROM changes WHERE id = ?", change_id)
        edits = self.rows("SELECT before, after, position FROM edits WHERE change_id = ? ORDER BY rowid", change_id)
        return records.delta_of(edits, *change)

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
                whole_tasks.drop_replaced(connection, head.change_id)
                head = replace(
                    head, signature=pending.signature, change_id=pending.change_id, counters=pending.counters
                )
                self._put_head(self._forget_oldest(replace(head, pending=None)))
                return
            connection.execute("DELETE FROM changes WHERE id > ?", (head.change_id,))
            connection.execute("DELETE FROM edits WHERE change_id > ?", (head.change_id,))
            connection.execute("DELETE FROM receipts WHERE request_id = ?", (pending.request_id,))
            self._put_claims({uid: before for uid, (before, _) in pending.claims.items()})
            self._put_head(replace(head, pending=None))

    def _forget_oldest(self, head: Head) -> Head:
        """Bound the history."""
        newest = head.change_id
        limit = max(head.forgotten_up_to, newest - MOST_ENTRIES)
        [(total,)] = self.rows("SELECT total(size) FROM changes WHERE id > ?", limit)
        if total > MOST_BYTES:
            for change_id, size in self.rows(
                "SELECT id, size FROM changes WHERE id > ? AND id < ? ORDER BY id", limit, newest
            ):
                if total > MOST_BYTES:
                    limit, total = change_id, total - size
        self.rows("DELETE FROM receipts WHERE rowid <= (SELECT max(rowid) FROM receipts) - ?", MOST_ENTRIES)
        if limit == head.forgotten_up_to:
            return head
        kept = tuple(each.id for each in unsettled(self.entries_on_rewinds(head), after=limit) if each.id <= limit)
        since = min([head.forgotten_up_to, *(each - 1 for each in head.kept_rewinds if each not in kept)])
        self._forget(since, limit, kept)
        return replace(head, forgotten_up_to=limit, kept_rewinds=kept)

    def _forget(self, forgotten: int, limit: int, kept: Sequence[int]) -> None:
        """Drop these changes, but for a few edits of each task and the last of the header, which undo a rewind."""
        not_kept = f"NOT IN ({', '.join(map(str, kept))})"
        for uid, _ in self.rows(
            "SELECT uid, max(change_id) FROM edits WHERE change_id > ? AND change_id <= ? GROUP BY +uid",
            forgotten,
            limit,
        ):
            query = "SELECT rowid, after IS NULL FROM edits WHERE uid = ? AND change_id <= ? ORDER BY change_id"
            rows = self.rows(query, uid, limit)
            is_deleted = rows[-1][1]
            for rowid, _ in rows if is_deleted else rows[1:-_LATEST_EDITS_KEPT]:
                self.rows(f"DELETE FROM edits WHERE rowid = ? AND change_id {not_kept}", rowid)
        self.rows(
            f"""DELETE FROM changes WHERE id <= ?1 AND id {not_kept}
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
    edits = []
    for edit in delta.edits:
        kept = edit if entry.action == REWIND else abridged(edit)
        digests = None if kept is edit else whole_tasks.save(connection, edit.task.uid, encode_task(edit.task))
        edits.append((entry.id, edit.task.uid, edit.task.id, *records.edit_row(kept), entry.action, digests))
    headers = records.header_row(delta)
    size = len(commit.outcome) + sum(
        len(text or b"") for text in (*headers, *(text for row in edits for text in row[3:5]))
    )
    encoded = (msgspec.json.encode(entry), msgspec.json.encode(dict(delta.claims)))
    connection.execute(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", (entry.id, size, entry.action, *encoded, *headers)
    )
    connection.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", edits)
