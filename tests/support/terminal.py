"""The CLI on a pseudo-terminal, where it asks questions and uses colour."""

import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support.mcp_client import AGENTPM


class Screen:
    def __init__(self, process, device):
        self._process = process
        self._device = device
        self._shown = b""

    @property
    def text(self):
        return self._shown.decode(errors="replace").replace("\r\n", "\n")

    def answer(self, question, reply):
        self.wait_for(question)
        os.write(self._device, f"{reply}\n".encode())

    def interrupt_at(self, words):
        self.wait_for(words)
        self._process.send_signal(signal.SIGINT)
        # Python overlooks a signal that comes between its prompt and its read, where no person is quick enough.
        while select.select([self._device], [], [], 15)[0]:
            if self._read() != b" ":  # the prompt's last space comes by itself
                return
        self._process.send_signal(signal.SIGINT)

    def finish(self):
        """Give the exit code."""
        while self._read():
            pass
        assert "Traceback" not in self.text
        return self._process.wait(60)

    def wait_for(self, words):
        while words not in self.text:
            assert self._read(), self.text

    def _read(self):
        assert select.select([self._device], [], [], 60)[0], self.text
        more = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            more = os.read(self._device, 1 << 16)
        self._shown += more
        return more


@contextmanager
def terminal(*arguments, cwd, env=None):
    device, other_end = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    if "PATH" not in (env or {}):  # which may have this machine's coding clients, and they would be offered
        inherited |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "agentpm.plannerOffered",
            "GIT_CONFIG_VALUE_0": "true",
        }
    process = subprocess.Popen(
        [*AGENTPM, *arguments],
        cwd=cwd,
        env=inherited | {"TERM": "xterm-256color", "COLUMNS": "100"} | (env or {}),
        stdin=other_end,
        stdout=other_end,
        stderr=other_end,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    os.close(other_end)
    try:
        yield Screen(process, device)
    finally:
        process.kill()
        process.wait()
        os.close(device)
