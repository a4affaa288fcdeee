"""A few lines that teach agents the plan, in the files that they read at the start of a session."""

import re
from collections.abc import Iterable
from pathlib import Path

from apm_gateway.setup.clients import Client
from apm_gateway.setup.text_files import TextFile

MARK = "<!-- agentpm:start -->"
GUIDE = f"""{MARK}
## Tasks

AgentPM keeps this project's plan, and other agents may be working on it now. Use its MCP tools rather than
editing `apm-artifacts/` or keeping a list of your own. In a worktree, give its absolute path as `projectRoot`.

1. Take a task with `apm_work` `claim`, giving a name for yourself as `agent`. The reply has what you need to start,
   and a `claimId`.
2. Record decisions and findings with `apm_work` `note`. Passing the `claimId` renews your claim.
3. Once the work is tested, report it with `apm_work` `complete`. If you can't finish, `release` it and say why.

Add work that you discover with `apm_task_modify` `create`. `apm_dependencies` `why` explains a blocked task. If there
is no plan yet, make one with `apm_project_brief_create`. Without MCP, run `agentpm --help`.
<!-- agentpm:end -->
"""
_SHARED = "AGENTS.md"
_IMPORTS_SHARED = re.compile(r"(?<!\S)@(\./)?AGENTS\.md\b")


def files_read_by(clients: Iterable[Client], root: Path) -> list[TextFile]:
    """Give each file once, though others link to it or import it."""
    files: dict[Path, TextFile] = {}
    for name in [client.instructions for client in clients] or [_SHARED]:
        file = TextFile.read(root, name)
        if _IMPORTS_SHARED.search(file.text) and MARK not in file.text:
            file = TextFile.read(root, _SHARED)
        files.setdefault(file.path, file)
    return list(files.values())
