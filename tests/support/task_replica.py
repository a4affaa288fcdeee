"""The task service as a process of its own on a database, and a plain gRPC client of it, which retries nothing."""

from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from tests.support.services import Process, is_serving, plain_channel


class TaskReplica(Process):
    def __init__(self, database_url):
        super().__init__("task", {"APM_DATABASE_URL": database_url})

    def __enter__(self):
        self._channel = plain_channel(self.address)
        self.tasks, self.work = TaskServiceStub(self._channel), WorkServiceStub(self._channel)
        return self

    def __exit__(self, *_):
        self._channel.close()
        self.kill()

    def is_serving(self):
        return is_serving(self._channel)
