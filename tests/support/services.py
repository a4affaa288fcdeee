"""Services and the HTTP gateway, each as a process of its own on a loopback port."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.support.mcp_client import AGENTPM


def eventually(look, seconds=60):
    """Give the first true value of `look()`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return found


class Process:
    """A server. It starts at once, and `address` waits until it listens, so that several can start together."""

    def __init__(self, name, env=None, listen="127.0.0.1:0", command=AGENTPM, relays=False):
        serve = ["serve", *(["--grpc", "127.0.0.1:0"] if relays else []), "--http"]
        self._arguments = [*command, *(serve if name == "gateway" else ["service", name, "--listen"])]
        self._env = os.environ | {key: str(value) for key, value in (env or {}).items()}
        self._start(listen)

    @property
    def address(self):
        eventually(lambda: self.logged(event="listening") or not self._reader.is_alive())
        assert self.logged(event="listening"), "".join(self.lines)
        return self.logged(event="listening")[0]["address"]

    @property
    def relay(self):
        """A gateway's gRPC address."""
        return self.logged(event="listening", address=self.address)[0]["grpc"]

    @property
    def pid(self):
        return self._process.pid

    def logged(self, **fields):
        """Give the JSON log lines that have these fields."""
        entries = [json.loads(line) for line in list(self.lines) if line.startswith("{")]
        return [entry for entry in entries if fields.items() <= entry.items()]

    def signal(self, number):
        self._process.send_signal(number)

    def wait(self):
        """Give the exit code."""
        try:
            return self._process.wait(40)
        finally:
            self._process.kill()
            self._reader.join()

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self._process.kill()
        self.wait()

    def restart(self):
        """Start again at the same address, and wait for that."""
        address = self.address
        self.stop()
        self._start(address.removeprefix("http://"))
        assert self.address == address

    def _start(self, listen):
        self.lines = []
        self._process = subprocess.Popen(
            [*self._arguments, listen], env=self._env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self._reader = threading.Thread(target=self._read, args=(self._process.stderr, self.lines), daemon=True)
        self._reader.start()

    @staticmethod
    def _read(stream, lines):
        with stream:
            for line in stream:
                lines.append(line)  # one by one, since tests read them meanwhile


@contextmanager
def running(name, env=None, **options):
    """Run "task", "dependency", "brief", "plane-bridge" or "gateway". APM_TASK_ADDR may list replicas, with commas."""
    process = Process(name, env, **options)
    try:
        yield process
    finally:
        process.stop()


def plain_channel(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)])


def is_serving(channel, service=""):
    answer = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=30)
    return answer.status == HealthCheckResponse.SERVING
