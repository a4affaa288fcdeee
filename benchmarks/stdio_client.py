"""A bare MCP client, so that a measurement is of the server and not of a client library."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

AGENTPM_SERVE = (sys.executable, "-m", "apm_launcher", "serve")
_NOT_OURS = ("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_", "OTEL_")


class Timed(NamedTuple):
    milliseconds: float  # from writing the request to reading the whole reply
    result: dict[str, Any]
    size: int  # of the reply, in bytes

    @property
    def failed(self) -> bool:
        return bool(self.result.get("isError"))

    @property
    def reply(self) -> Any:
        return json.loads(self.result["content"][0]["text"])


class StdioClient:
    def __init__(
        self, command: Sequence[str] = AGENTPM_SERVE, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_OURS)}
        self.spawned_at = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**inherited, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._last_id = 0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def stop(self) -> None:
        """Let the server tidy up, as leaving the block does not."""
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)

    def request(self, method: str, /, **params: object) -> Timed:
        """Raises ConnectionError if the server has gone."""
        assert self.process.stdout
        self._last_id += 1
        start = time.perf_counter()
        self._send({"id": self._last_id, "method": method, "params": params})
        while (line := self.process.stdout.readline()).endswith(b"\n"):
            elapsed = (time.perf_counter() - start) * 1000
            if line.startswith(b"{") and (message := json.loads(line)).get("id") == self._last_id:
                return Timed(elapsed, message.get("result") or {"isError": True, **message}, len(line))
        raise ConnectionError("the server has gone")

    def call(self, tool: str, /, **arguments: object) -> Timed:
        timed = self.request("tools/call", name=tool, arguments=arguments)
        if timed.failed:
            raise RuntimeError(f"{tool} failed: {timed.result}")
        return timed

    def memory_mb(self, measure: str = "VmHWM") -> float:
        """Give the peak resident memory, or with "VmRSS" the present. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) / 1024

    def _send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
