"""What every plan store promises. Each test runs on files, on PostgreSQL and in memory."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from apm_errors import ApmError
from apm_task.adapters.plan_format.document import read_plan, write_plan
from apm_task.domain.edit import changes
from apm_task.domain.edit.changes import CreateTask, DeleteTask, UpdateTask
from apm_task.domain.history.entries import MOST_BYTES
from apm_task.domain.plan.task import Requirement, Status
from tests.support.refusals import refusal


@pytest.fixture(params=["files", "postgres", "memory"])
def kind(request):
    return request.param


def test_a_plan_exists_only_once_something_was_written_to_it(new_replica):
    replica = new_replica()
    assert refusal(replica.titles).code == "PLAN_NOT_FOUND"
    assert refusal(replica.create, "A", create_plan=False).code == "PLAN_NOT_FOUND"
    assert refusal(replica.update, "7", title="B").code == "TASK_NOT_FOUND"
    replica.create("A", dry_run=True)
    assert replica.plans.read(replica.ref, lambda unit: unit.stored.entries(), missing_ok=True).value == []
    assert refusal(replica.titles).code == "PLAN_NOT_FOUND"
    new_replica().create("A")
    assert replica.titles() == ["A"]


def test_each_replica_sees_a_write_on_its_next_call(new_replica):
    one, two = new_replica(), new_replica()
    one.create("A", "B")
    revision = two.revision()
    assert two.revision() == revision
    one.update("1", title="A2")
    assert two.revision() != revision
    two.create("C")
    assert one.titles() == two.titles() == ["A2", "B", "C"]


def test_the_plans_of_a_project_are_apart(new_replica):
    main, other = new_replica(), new_replica(plan="plans/other.json")
    main.create("A", request_id="same")
    other.create("B", request_id="same")
    assert (main.titles(), other.titles()) == (["A"], ["B"])
    assert [entry.id for entry in other.entries()] == [1]


def test_a_refused_batch_and_a_dry_run_leave_nothing(new_replica):
    replica = new_replica()
    replica.create("A", "B")
    before = replica.document()
    batch = [DeleteTask("1"), CreateTask({"title": "C"})]
    assert refusal(replica.apply, *batch, UpdateTask("9", {"title": "X"})).code == "TASK_NOT_FOUND"
    assert replica.apply(*batch, dry_run=True).value[1].tasks[0].id == "3"
    assert replica.document() == new_replica().document() == before
    assert len(replica.entries()) == 1


def test_a_repeated_request_gets_the_first_answer_from_any_replica(new_replica):
    one, two = new_replica(), new_replica()
    first = one.create("A", "B", request_id="create\0once" * 1000)
    again = two.create("A", "B", request_id="create\0once" * 1000)
    assert (again.value, again.change_id) == (first.value, first.change_id)
    assert one.claim(request_id="claim") == two.claim(request_id="claim")
    assert (two.titles(), len(two.claims())) == (["A", "B"], 1)


def test_ids_are_never_given_twice(new_replica):
    new_replica().create("A", "B")
    new_replica().apply(DeleteTask("2"))
    assert new_replica().create("C").value[0].tasks[0].id == "3"


def test_a_renewed_lease_is_stored_but_is_not_history(new_replica):
    one, two = new_replica(), new_replica()
    one.create("A")
    first = one.claim()
    renewed = two.claim(claim_id=first.claim.id)
    assert renewed.claim.expires_at > first.claim.expires_at
    assert one.claims() == new_replica().claims() == {first.task.uid: renewed.claim}
    assert [entry.action for entry in one.entries()] == ["claim", "edit"]


def test_any_replica_can_undo_and_a_task_returns_to_its_place(new_replica):
    one, two = new_replica(), new_replica()
    one.create("A", "B", "C")
    removal = one.apply(DeleteTask("2"), DeleteTask("3")).change_id
    two.create("D")
    two.undo(removal)
    assert one.titles() == two.titles() == new_replica().titles() == ["A", "B", "C", "D"]
    assert one.read(lambda unit: unit.stored.changes_to("2")) == {1, 2, 4}
    assert one.read(lambda unit: unit.stored.changes_to(unit.plan.get("4").uid)) == {3}
    assert one.entries()[0].undoes == removal


def test_whatever_a_file_held_survives(new_replica):
    long_uid = random.Random(1).randbytes(10_000).hex()
    content = (
        r"""{"first": 1e400, "tasks": [
          {"z": 1.10, "title": "NUL \u0000, é, 😀, '); DROP TABLE tasks; -- %s \\x00", "id": "b\u0000",
           "big": 123456789012345678901234567890, "status": "parked", "apm": {"uid": "u\u0000", "theirs": [null]}},
          {"id": 9, "title": "Repeated", "dependencies": [404, 9], "apm": {"uid": "LONG"}},
          {"id": 9, "title": "Again", "subtasks": [{"id": 1, "title": "Sub", "b": 0, "a": -0.0}]}
        ], "metadata": {"b": 1, "projectName": "P\u0000", "apm": {"lastId": 50, "lastRequirementId": 7}}}"""
    ).replace("LONG", long_uid)
    read = read_plan(content.encode(), "artifacts.json")
    new_replica().load(content.encode())
    stored = new_replica().document()
    assert stored == write_plan(read.tasks, read.header, read.counters)
    assert all(text in stored for text in (b"1e400", b"1.10", b"123456789012345678901234567890", b"parked"))
    assert new_replica().read(lambda unit: unit.stored.changes_to("b\0")) == {1}


def test_tasks_can_be_put_in_another_order(new_replica):
    one, two = new_replica(), new_replica()
    one.create("A", "B", "C")
    plan = json.loads(two.document())
    plan["tasks"].reverse()
    plan["tasks"][1]["title"] = "B2"
    one.load(json.dumps(plan).encode())
    two.create("D")
    assert one.titles() == two.titles() == new_replica().titles() == ["C", "B2", "A", "D"]


@pytest.mark.parametrize("seed", range(3))
def test_replicas_agree_whichever_of_them_writes(new_replica, seed):
    chance = random.Random(seed)
    replicas = [new_replica() for _ in range(3)]
    replicas[0].create(*"ABCDEFGH")
    for step in range(120):
        replica = chance.choice(replicas)
        with suppress(ApmError):
            random_write(replica, chance, f"T{step}")
        if step % 5 == 0:
            other = chance.choice(replicas)
            assert (other.document(), other.claims()) == (replica.document(), replica.claims())
    fresh = new_replica()
    assert len(fresh.entries()) > 50
    for replica in replicas:
        assert replica.document() == fresh.document()
        assert (replica.claims(), replica.entries()) == (fresh.claims(), fresh.entries())


def random_write(replica, chance, title):
    ids = replica.read(lambda unit: [node.id for task in unit.plan.tasks for node in task.with_subtasks()]) or ["1"]
    one, other = chance.choice(ids), chance.choice(ids)
    edits = [
        CreateTask({"title": title}),
        CreateTask({"title": title}, parent=one),
        UpdateTask(one, {"status": chance.choice(list(Status))}, force=True),
        DeleteTask(one, confirm=True),
        changes.MoveTask(one, chance.choice(["", other])),
        changes.AddDependency(one, other),
        changes.PutRequirement(Requirement(title=title, text=title)),
    ]
    match chance.randrange(6):
        case 0:
            replica.claim()
        case 1:
            replica.undo(chance.choice(replica.entries()[:6]).id)
        case _:
            replica.apply(*chance.sample(edits, chance.randint(1, 2)), skip_task_files=True)


def test_racing_writers_start_one_plan_and_claim_each_task_once(new_replica):
    replicas = [new_replica() for _ in range(4)] * 3
    with ThreadPoolExecutor(len(replicas)) as pool:
        list(pool.map(lambda replica: replica.create("A", "B"), replicas))
        outcomes = list(pool.map(lambda replica: replica.claim(), replicas * 3))
    assert sorted(int(outcome.task.id) for outcome in outcomes if outcome.task) == list(range(1, 25))


def test_a_stuck_writer_makes_writers_busy_and_lets_readers_pass(new_replica):
    stuck, other = new_replica(), new_replica(wait_seconds=0.2)
    stuck.create("A")
    with stuck.store.writing(stuck.ref):
        assert refusal(other.create, "B").code == "BUSY"
        assert other.titles() == ["A"]
    other.create("C")
    assert stuck.titles() == ["A", "C"]


def test_the_history_forgets_its_oldest_changes_and_never_the_plan(new_replica):
    replica = new_replica()
    replica.create("A", "B")
    for step in range(20):
        replica.apply(UpdateTask("1", {"details": f"{step:10}" * 100_000}), skip_task_files=True)
    kept = [entry.id for entry in replica.entries()]
    assert kept == list(range(21, 21 - len(kept), -1))
    assert 10 <= len(kept) <= MOST_BYTES // 2_000_000
    replica.undo()
    assert new_replica().read(lambda unit: unit.plan.get("1").details[:10]) == f"{18:10}"
    assert replica.titles() == ["A", "B"]
