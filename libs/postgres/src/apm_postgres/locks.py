"""Locks by name. They are granted in the order asked, need no row, and end with the transaction or its connection."""

import hashlib
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]


def lock(connection: Connection, *name: str) -> None:
    key = int.from_bytes(hashlib.sha256("\0".join(name).encode()).digest()[:8], signed=True)
    connection.execute("SELECT pg_advisory_xact_lock(%s::bigint)", [key])
