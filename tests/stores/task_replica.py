"""The task service as a process of its own on a database, and a plain gRPC client of it."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from tests.support.mcp_client import AGENTPM


class TaskReplica:
    """The process starts at once. Entering waits until it listens, so that several can start together."""

    def __init__(self, database_url):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._channel = None
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*AGENTPM, "service", "task", "--listen", "127.0.0.1:0"],
                cwd=self._folder.name,
                env=os.environ | {"APM_DATABASE_URL": database_url},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        deadline = time.monotonic() + 120
        while not (found := re.search(r"listening.*?(127\.0\.0\.1:\d+)\D", self.log())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(self.log())
            time.sleep(0.05)
        self.address = found[1]
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self._channel = grpc.insecure_channel(self.address, options=options)
        self.tasks, self.work = TaskServiceStub(self._channel), WorkServiceStub(self._channel)
        return self

    def __exit__(self, *_):
        self.kill()
        self._channel.close()
        self._folder.cleanup()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log.read_text()

    def is_serving(self):
        answer = health_pb2_grpc.HealthStub(self._channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
        return answer.status == health_pb2.HealthCheckResponse.SERVING
