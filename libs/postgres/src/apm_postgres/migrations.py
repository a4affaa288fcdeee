"""Brings a schema up to date, in one transaction, however many replicas try at once."""

from collections.abc import Mapping

from psycopg.sql import SQL, Identifier

from apm_errors import ApmError, Code
from apm_postgres import Schema
from apm_postgres.locks import Connection, lock


def migrate(connection: Connection, schema: Schema) -> None:
    name = Identifier(schema.name)
    with connection.transaction():
        lock(connection, "migrate", schema.name)
        connection.execute(SQL("SET LOCAL search_path = {}").format(name))
        # Looking first spares a user whose schema was made for it the right to create one.
        if not connection.execute("SELECT FROM pg_namespace WHERE nspname = %s", [schema.name]).rowcount:
            connection.execute(SQL("CREATE SCHEMA {}").format(name))
        query = "SELECT FROM pg_tables WHERE schemaname = %s AND tablename = 'versions'"
        if not connection.execute(query, [schema.name]).rowcount:
            connection.execute("CREATE TABLE versions (store text PRIMARY KEY, version integer NOT NULL)")
        versions: dict[str, int] = dict(connection.execute("SELECT store, version FROM versions").fetchall())
        if is_current(schema, versions):
            return
        # Every transaction starts by reading this table: older replicas finish theirs, then see the new version.
        connection.execute("LOCK TABLE versions")
        for store, scripts in schema.migrations.items():
            for script in scripts[versions.get(store, 0) :]:
                connection.execute(script.encode())
            connection.execute(
                "INSERT INTO versions VALUES (%s, %s) ON CONFLICT (store) DO UPDATE SET version = excluded.version",
                [store, len(scripts)],
            )


def is_current(schema: Schema, versions: Mapping[str, int]) -> bool:
    """Tell whether there is nothing to migrate. Tables that are newer than this code are refused."""
    for store, scripts in schema.migrations.items():
        if (version := versions.get(store, 0)) > len(scripts):
            message = (
                f"The database's {store} ({schema.name}) are at version {version}, "
                f"and this AgentPM knows up to {len(scripts)}. Upgrade AgentPM."
            )
            raise ApmError(Code.FORMAT_TOO_NEW, message, formatVersion=version)
    return all(versions.get(store, 0) == len(scripts) for store, scripts in schema.migrations.items())
