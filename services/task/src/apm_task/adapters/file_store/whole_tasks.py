"""The latest version of each task whose edit was abridged, since a rewind may drop any of its notes.

The edit lists the digests of its pieces. A new note leaves all but the last piece as they are, so it writes little.
"""

import hashlib
import sqlite3

_PIECE_BYTES = 32_000
_DIGEST_BYTES = 16

_DROP_UNUSED = """
DELETE FROM pieces WHERE uid IN (SELECT uid FROM edits WHERE change_id > ?) AND NOT instr(
    coalesce((SELECT digests FROM edits WHERE uid = pieces.uid ORDER BY change_id DESC LIMIT 1), x''), digest
)
"""


def save(connection: sqlite3.Connection, uid: str, task: bytes) -> bytes:
    """Give the digests."""
    pieces = [task[start : start + _PIECE_BYTES] for start in range(0, len(task), _PIECE_BYTES)]
    digests = [hashlib.sha256(piece).digest()[:_DIGEST_BYTES] for piece in pieces]
    rows = ((uid, digest, piece) for digest, piece in zip(digests, pieces, strict=True))
    connection.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", rows)
    return b"".join(digests)


def load(connection: sqlite3.Connection, uid: str, digests: bytes) -> bytes | None:
    """Give None if a later write has replaced it."""
    pieces = dict(connection.execute("SELECT digest, piece FROM pieces WHERE uid = ?", (uid,)))
    wanted = [digests[start : start + _DIGEST_BYTES] for start in range(0, len(digests), _DIGEST_BYTES)]
    return b"".join(map(pieces.__getitem__, wanted)) if pieces.keys() >= set(wanted) else None


def drop_replaced(connection: sqlite3.Connection, after_change: int) -> None:
    connection.execute(_DROP_UNUSED, (after_change,))
