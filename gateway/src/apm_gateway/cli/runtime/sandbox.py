"""Coding agents run commands in a sandbox that may forbid writes, and MCP servers outside it."""

import os
from pathlib import Path

from apm_errors import ApmError, Code

_ADVICE = "In a coding agent's sandbox, use AgentPM's MCP tools instead: they run outside it."


def with_sandbox_advice(error: ApmError) -> ApmError:
    if error.code != Code.WRITE_FAILED or "path" not in error.details:
        return error
    path = Path(str(error.details["path"]))
    folder = next(filter(os.path.isdir, (path, *path.parents)), path)
    return error if os.access(folder, os.W_OK) else error.adding(_ADVICE)
