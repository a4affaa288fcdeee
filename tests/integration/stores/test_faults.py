"""Sixteen clients work a plan through two replicas, while one is killed and PostgreSQL crashes."""

import itertools
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import task_service_pb2 as task_pb
from apm_contracts.task.v1 import work_service_pb2 as work_pb
from apm_contracts.task.v1.task_pb2 import STATUS_DEFERRED, STATUS_DONE
from tests.support.task_replica import TaskReplica

PLAN = PlanRef(project="faults")
CLIENTS = 16
TASKS = 96
RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.ABORTED)


class Crowd:
    """Clients that retry on the other replica, and keep what was acknowledged."""

    def __init__(self, replicas):
        self.replicas = replicas
        self.grants = []
        self.follow_ups = []
        self.failures = []
        self.deadline = time.monotonic() + 240
        self.progress = threading.Semaphore(0)

    def work(self, number):
        agent, turns = f"agent-{number}", itertools.count(number)

        def write(service, method, request):
            request.plan.CopyFrom(PLAN)
            request.request_id = uuid.uuid4().hex
            answer = self._until_answered(service, method, request, turns)
            wrote = method != "ClaimTask" or answer.HasField("task")
            if wrote and next(turns) % 3 == 0:  # as if the answer had been lost on its way
                repeat = self._until_answered(service, method, request, turns)
                repeat.info.CopyFrom(answer.info)
                assert repeat == answer
            return answer

        while (granted := write("work", "ClaimTask", work_pb.ClaimTaskRequest(agent=agent))).HasField("task"):
            task_id, claim_id = granted.task.id, granted.claim.claim_id
            self.grants.append((task_id, agent))
            write("work", "AddNote", work_pb.AddNoteRequest(id=task_id, claim_id=claim_id, text="note"))
            follow_up = {"create_task": {"fields": {"title": f"After {task_id}", "status": STATUS_DEFERRED}}}
            created = write("tasks", "ApplyChanges", task_pb.ApplyChangesRequest(changes=[follow_up]))
            self.follow_ups.append((created.results[0].tasks[0].id, f"After {task_id}"))
            write("work", "CompleteTask", work_pb.CompleteTaskRequest(id=task_id, claim_id=claim_id, text="done"))
            self.progress.release()

    def wait_for_completions(self, count):
        assert all(self.progress.acquire(timeout=60) for _ in range(count))

    def _until_answered(self, service, method, request, turns):
        while True:
            replica = self.replicas[next(turns) % 2]
            try:
                return getattr(getattr(replica, service), method)(request, timeout=60)
            except grpc.RpcError as error:
                if error.code() not in RETRIED or time.monotonic() > self.deadline:
                    raise
                self.failures.append(error.details())
                time.sleep(0.02)


def test_no_write_is_lost_or_repeated_and_no_task_is_granted_twice(own_postgres):
    url = own_postgres.new_database()
    starting = [TaskReplica(url) for _ in range(3)]
    with starting[0] as doomed, starting[1] as survivor, starting[2] as spare, ThreadPoolExecutor(CLIENTS) as pool:
        tasks = [{"create_task": {"fields": {"title": f"Task {number}"}}} for number in range(1, TASKS + 1)]
        doomed.tasks.ApplyChanges(task_pb.ApplyChangesRequest(plan=PLAN, changes=tasks, create_plan=True))
        crowd = Crowd([doomed, survivor])
        clients = [pool.submit(crowd.work, number) for number in range(CLIENTS)]
        try:
            crowd.wait_for_completions(TASKS // 6)
            doomed.kill()
            crowd.wait_for_completions(TASKS // 6)
            crowd.replicas[0] = spare
            crowd.wait_for_completions(TASKS // 6)
            own_postgres.restart(crash=True)
        finally:
            for client in clients:
                client.result()

        assert any("PostgreSQL" in failure for failure in crowd.failures)
        assert any("PostgreSQL" not in failure for failure in crowd.failures)
        assert Counter(task_id for task_id, _ in crowd.grants) == Counter(map(str, range(1, TASKS + 1)))
        with TaskReplica(url) as fresh:  # it knows only what the database holds
            everything = task_pb.ListTasksRequest(plan=PLAN, view=task_pb.TASK_VIEW_FULL)
            stored = fresh.tasks.ListTasks(everything).tasks
            assert survivor.tasks.ListTasks(everything).tasks == spare.tasks.ListTasks(everything).tasks == stored
        agents = dict(crowd.grants)
        for task in stored[:TASKS]:
            assert task.status == STATUS_DONE
            assert [(note.text, note.author) for note in task.notes] == [
                (text, agents[task.id]) for text in ("note", "done")
            ]
        assert sorted((task.id, task.title) for task in stored[TASKS:]) == sorted(crowd.follow_ups)
        assert len(crowd.follow_ups) == TASKS
        for replica in (survivor, spare):
            assert "Traceback" not in "".join(replica.lines)
            assert own_postgres.password not in "".join(replica.lines)
