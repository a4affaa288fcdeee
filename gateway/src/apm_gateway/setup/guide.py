"""A few lines that teach agents the plan, in the files that they read at the start of a session."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from apm_gateway.setup.clients import Client
from apm_gateway.setup.text_files import Edit, TextFile, with_paragraph

MARK = "<!-- agentpm:start -->"
GUIDE = f"""{MARK}
## Tasks

AgentPM keeps this project's plan, and other agents may be working on it now. Use its MCP tools rather than
editing `apm-artifacts/` or keeping a list of your own. In a worktree, give its absolute path as `projectRoot`.

1. Start with `apm_work` `claim`, giving your own name as `agent` and `resume: true`. The reply has what you need, and
   a `claimId`. Pass that with each call about the task, and act on any `updates` and `warnings` in the replies.
2. Record decisions and findings with `note`. If only a person can decide, `ask` and claim other work: don't guess.
3. Commit your work, then call `complete` with what you did, and `next: true` to claim another task. It runs the
   project's check, if there is one. If it refuses, mend the cause and call it again. Don't set the status instead.
4. In a worktree the task then stays in `review`, and becomes `done` by itself when your branch is merged.

If you get no task, `waitingOn` says why. Never answer your own question, or approve your own work.
If you can't finish, `release` the task and say why. Add work that you discover with `apm_task_modify` `create` and
`discoveredFrom`. If there is no plan yet, make one with `apm_project_brief_create`. Without MCP, run `agentpm --help`.
<!-- agentpm:end -->
"""
# The `_digest` of each guide that an earlier release wrote. Add one whenever a released guide is changed.
_EARLIER = {"db1c047d042c1714901c04f3dae9254992a4b6219dcd85be3ec5a9131ac6ee30"}
_BLOCK = re.compile(f"{MARK}.*?<!-- agentpm:end -->", re.DOTALL)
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


def brought_up_to_date(file: TextFile) -> Edit | None:
    """Add the guide, or put it in place of one that is still as an earlier release wrote it."""
    if MARK not in file.text:
        return file.edited(with_paragraph(file.text, GUIDE), GUIDE)
    text = _BLOCK.sub(lambda found: GUIDE.rstrip() if _digest(found[0]) in _EARLIER else found[0], file.text)
    return None if text == file.text else file.edited(text, GUIDE)


def is_edited(file: TextFile) -> bool:
    ours = {*_EARLIER, _digest(GUIDE)}
    return MARK in file.text and ours.isdisjoint(map(_digest, _BLOCK.findall(file.text)))


def _digest(block: str) -> str:
    """Line ends and wrapping are no edit, since git and formatters change them."""
    return hashlib.sha256(" ".join(block.split()).encode()).hexdigest()
