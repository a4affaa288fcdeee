"""Migrations, and what callers meet when the database is not as it should be."""

import asyncio
import logging
import socket
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from psycopg_pool import PoolTimeout

from apm_postgres import Schema
from apm_postgres.database import MOST_CONNECTIONS, Database
from tests.support.postgres import query, shared_postgres
from tests.support.refusals import refusal

FIRST = "CREATE TABLE things (name text); INSERT INTO things VALUES ('100%')"
SECOND = "ALTER TABLE things ADD size integer DEFAULT 1"
OLD, NEW = Schema("service", {"things": [FIRST]}), Schema("service", {"things": [FIRST, SECOND]})


@pytest.fixture
def url():
    return shared_postgres().new_database()


def things(database):
    with database.transaction() as connection:
        return connection.execute("SELECT * FROM things").fetchall()


def test_replicas_that_start_together_migrate_once(open_database, url):
    query(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_isolation = serializable")
    for schema, expected in [(OLD, [("100%",)]), (NEW, [("100%", 1)])]:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(things, [open_database(schema, url) for _ in range(8)])) == [expected] * 8
    assert query(url, "SELECT * FROM service.versions") == [("things", 2)]


def test_a_newer_schema_is_refused_even_by_a_replica_that_was_running(open_database, url):
    running = open_database(OLD, url)
    things(running)
    things(open_database(NEW, url))
    for database in (running, open_database(OLD, url)):
        error = refusal(things, database)
        assert (error.code, error.details) == ("FORMAT_TOO_NEW", {"formatVersion": 2})
        assert not asyncio.run(database.is_healthy())


def test_a_migration_that_fails_changes_nothing(open_database, url):
    things(open_database(OLD, url))
    broken = Schema("service", {"things": [FIRST, SECOND, "DROP TABLE nothing"]})
    assert refusal(things, open_database(broken, url)).code == "WRITE_FAILED"
    assert things(open_database(OLD, url)) == [("100%",)]


def test_a_service_needs_only_to_own_its_schema(open_database, url):
    query(url, "CREATE ROLE modest LOGIN PASSWORD 'modest'")
    database = open_database(NEW, "postgresql://modest:modest@" + url.partition("@")[2])
    assert refusal(things, database).code == "NOT_CONFIGURED"
    query(url, "CREATE SCHEMA service AUTHORIZATION modest")
    time.sleep(1)  # for which a failure may stand
    assert things(database) == [("100%", 1)]


def test_a_restart_between_calls_goes_unnoticed(open_database, own_postgres):
    database = open_database(OLD, own_postgres.new_database())
    with ExitStack() as several:
        for _ in range(5):
            several.enter_context(database.transaction())
    own_postgres.restart()
    assert things(database) == [("100%",)]


def test_a_transaction_that_is_cut_off_says_that_its_fate_is_unknown(open_database, own_postgres):
    database = open_database(OLD, own_postgres.new_database())

    def cut_off():
        with database.transaction() as connection:
            connection.execute("DELETE FROM things")
            own_postgres.restart(crash=True)

    error = refusal(cut_off)
    assert (error.code, "may or may not have been saved" in error.message) == ("UNAVAILABLE", True)
    assert things(database) == [("100%",)]


def test_callers_share_one_wait_for_a_server_that_never_answers(open_database):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent, ThreadPoolExecutor(12) as pool:
        database = open_database(OLD, f"postgresql://user@127.0.0.1:{silent.getsockname()[1]}/x?connect_timeout=2")
        errors = list(pool.map(refusal, [things] * 12, [database] * 12))
        assert {(error.code, "did not answer in time" in error.message) for error in errors} == {("UNAVAILABLE", True)}
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_full_pool_is_busy_and_recovers(open_database, url):
    database = open_database(OLD, url, wait_seconds=1)
    with ExitStack() as all_of_them:
        for _ in range(MOST_CONNECTIONS):
            all_of_them.enter_context(database.transaction())
        assert refusal(things, database).code == "BUSY"
    assert things(database) == [("100%",)]


def test_waiting_for_a_pool_that_is_moving_opens_no_further_connection(open_database, url, monkeypatch):
    database = open_database(OLD, url)
    things(database)
    pool, borrow = database._pool, database._pool.getconn

    def overtaken(timeout):
        monkeypatch.setattr(pool, "getconn", borrow)
        things(database)
        raise PoolTimeout

    monkeypatch.setattr(pool, "getconn", overtaken)
    monkeypatch.setattr(database, "_connect_and_migrate", lambda: pytest.fail("It asked whether the server is there"))
    assert things(database) == [("100%",)]


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("postgresql://agentpm:hunter2@{server}/postgres", "refused the user or the password"),
        ("postgresql://agentpm:{password}@{server}/hunter2", "does not exist"),
        ("postgresql://agentpm:{password}@{server}/postgres?sslmode=require", "offers no TLS"),
        ("postgresql://agentpm:{password}@{server}/postgres?sslmode=hunter2", "not valid"),
        ("postgresql://agentpm:{password}@{server}/postgres?connect_timeout=hunter2", "not valid"),
        ("postgresql://agentpm:hunter2%zz@{server}/postgres", "percent-encode"),
        ("postgresql://agentpm:a@hunter2@{server}/postgres", "percent-encode"),
        ("postgresql://127.0.0.1:hunter2/a@{server}/postgres", "percent-encode"),
        ("mysql://agentpm:hunter2@{server}/postgres", "not a PostgreSQL URL"),
    ],
)
def test_a_bad_url_is_explained_without_being_quoted(template, said, caplog):
    server = shared_postgres()
    url = template.format(server=f"127.0.0.1:{server.port}", password=server.password)
    caplog.set_level(logging.INFO)
    error = refusal(lambda: things(Database(url, OLD)))
    assert error.code == "NOT_CONFIGURED"
    assert said in error.message
    everything = f"{traceback.format_exception(error)} {error.details} {caplog.text}"
    assert "hunter2" not in everything
    assert server.password not in everything
