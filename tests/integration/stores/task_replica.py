"""The task service as a process of its own on a database, and a plain gRPC client of it, which retries nothing."""

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from tests.support.services import Process


class TaskReplica(Process):
    def __init__(self, database_url):
        super().__init__("task", {"APM_DATABASE_URL": database_url})

    def __enter__(self):
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self._channel = grpc.insecure_channel(self.address, options=options)
        self.tasks, self.work = TaskServiceStub(self._channel), WorkServiceStub(self._channel)
        return self

    def __exit__(self, *_):
        self._channel.close()
        self.kill()

    def is_serving(self):
        answer = health_pb2_grpc.HealthStub(self._channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
        return answer.status == health_pb2.HealthCheckResponse.SERVING
