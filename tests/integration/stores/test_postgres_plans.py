"""What only the PostgreSQL plan store has to get right."""

import subprocess

import psycopg
import pytest

from apm_errors import ApmError
from apm_task.adapters.postgres_store import saving
from apm_task.adapters.postgres_store.store import PostgresStore
from apm_task.application.ports import PlanRef
from apm_task.domain.edit.changes import DeleteTask
from apm_task.domain.plan import limits
from tests.support.postgres import postgres_program, query, shared_postgres
from tests.support.use_cases import UseCases


@pytest.fixture
def kind():
    return "postgres"


@pytest.fixture
def rows(database_url, place):
    def select(columns, table):
        plan = "SELECT id FROM apm_task.plans WHERE project = %s"
        return query(database_url, f"SELECT {columns} FROM apm_task.{table} WHERE plan_id = ({plan})", place["project"])

    return select


def test_a_write_touches_only_the_rows_that_it_changes(new_replica, rows):
    replica = new_replica()
    replica.create(*map(str, range(200)))
    before = set(rows("position, xmin::text", "tasks"))
    replica.update("7", title="Changed")
    replica.undo(replica.apply(DeleteTask("100")).change_id)
    replica.create("Last")
    assert {position for position, _ in set(rows("position, xmin::text", "tasks")) - before} == {7, 100, 201}


def test_a_replica_reads_only_the_rows_that_changed(new_replica):
    one, two = new_replica(), new_replica()
    one.create("A", "B")
    before = two.read(lambda unit: list(unit.plan.tasks))
    one.update("2", title="B2")
    after = two.read(lambda unit: list(unit.plan.tasks))
    assert [old is new for old, new in zip(before, after, strict=True)] == [True, False]


def test_projects_are_apart_whatever_their_root(new_replica, place):
    new_replica(root="/one/machine").create("A")
    new_replica(project=place["project"] + "-other").create("B")
    assert new_replica(root="/another/machine").titles() == ["A"]


@pytest.mark.parametrize("ref", [{"project": ""}, {"project": "a\0b"}, {"plan": "é" * 501}])
def test_a_name_that_cannot_be_a_key_is_refused(new_replica, ref):
    with pytest.raises(ApmError) as raised:
        new_replica(**ref).create("A")
    assert raised.value.code == "INVALID_ARGUMENT"


def test_a_plan_cannot_outgrow_the_limit_but_can_shrink(new_replica, monkeypatch):
    new_replica().create("A" * 2000, "B" * 2000, "C")
    monkeypatch.setattr(limits, "MOST_PLAN_BYTES", 3000)
    replica = new_replica()
    with pytest.raises(ApmError) as raised:
        replica.create("D")
    assert raised.value.code == "LIMIT_EXCEEDED"
    replica.apply(DeleteTask("3"))
    replica.apply(DeleteTask("1"))
    replica.create("D")
    assert replica.titles() == ["B" * 2000, "D"]


def test_a_commit_whose_answer_was_lost_is_not_made_again(new_replica, monkeypatch):
    replica = new_replica()
    replica.create("A")
    commit = psycopg.Connection.commit

    def commit_and_lose_the_connection(connection):
        commit(connection)
        monkeypatch.undo()
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(psycopg.Connection, "commit", commit_and_lose_the_connection)
    with pytest.raises(ApmError) as raised:
        replica.create("B", request_id="once")
    assert raised.value.code == "UNAVAILABLE"
    assert replica.create("B", request_id="once").change_id == 2
    assert replica.titles() == ["A", "B"]


def test_old_rows_are_tidied_away_and_a_replica_that_slept_through_it_reloads(
    new_replica, rows, database_url, monkeypatch
):
    monkeypatch.setattr(saving, "MOST_ENTRIES", 5)
    monkeypatch.setattr(saving, "_WRITES_BETWEEN_TIDYINGS", 10)
    busy, asleep = new_replica(), new_replica()
    first = busy.create("A", "B", request_id="first")
    busy.claim()
    assert (asleep.titles(), len(asleep.claims())) == (["A", "B"], 1)
    busy.apply(DeleteTask("1", confirm=True))
    for step in range(7):
        busy.update("2", details=str(step))
    assert sorted(rows("id", "changes")) == sorted(rows("change_id", "edits")) == [(6,), (7,), (8,), (9,), (10,)]
    assert busy.create("A", "B", request_id="first").value == first.value  # receipts are kept for an hour

    query(database_url, "UPDATE apm_task.writes SET at = at - interval '61 minutes'")
    for step in range(10):
        busy.update("2", description=str(step))
    assert [rows("count(*)", table) for table in ("writes", "tasks", "claims")] == [[(10,)], [(1,)], [(0,)]]
    assert (asleep.document(), asleep.claims()) == (busy.document(), {})


def test_running_replicas_follow_a_restored_backup_and_a_dropped_plan(open_database):
    url = shared_postgres().new_database()
    one, two = (UseCases(PostgresStore(open_database(url=url)), PlanRef("p")) for _ in range(2))
    one.create("Backed up")
    backup = subprocess.run(
        [postgres_program("pg_dump"), "--format=custom", url], capture_output=True, check=True
    ).stdout
    one.create("Lost")
    subprocess.run(
        [postgres_program("pg_restore"), "--clean", "--single-transaction", "-d", url], input=backup, check=True
    )
    two.update("1", title="Restored")  # the same revision as "Lost" had
    two.create("New")
    assert one.titles() == ["Restored", "New"]

    query(url, "DELETE FROM apm_task.plans WHERE project = 'p'")
    one.create("Afresh")
    assert two.titles() == ["Afresh"]
