"""Runs agentpm with a cap on its memory. As a script: capped.py BYTES PID_FILE ARGUMENTS..."""

import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

MB = 1 << 20


def capped_command(cap, pid_file=os.devnull):
    return [sys.executable, __file__, str(cap), str(pid_file)]


@contextmanager
def capped_server(cap, folder, env):
    """Give a server whose `peak()` is the most memory that it has had resident, in MB."""
    from tests.support import mcp_client

    pid_file = folder / "server.pid"
    with mock.patch.object(mcp_client, "AGENTPM", capped_command(cap, pid_file)), mcp_client.mcp_server(env) as server:
        status = Path("/proc", pid_file.read_text(), "status")
        server.peak = lambda: int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) >> 10
        yield server


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
    Path(sys.argv[2]).write_text(str(os.getpid()))
    os.execv(sys.executable, [sys.executable, "-m", "apm_launcher", *sys.argv[3:]])
