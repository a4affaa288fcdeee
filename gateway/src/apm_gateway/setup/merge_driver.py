"""Makes git merge a plan through `agentpm merge-driver`."""

import json
import re
import shlex
import shutil
import sysconfig
from pathlib import Path

from apm_errors import ApmError, Code
from apm_workspace.files import reporting_write_failure, write_atomically
from apm_workspace.git import ask_git, find_checkout, run_git
from apm_workspace.layout import DEFAULT_PLAN, inside, locate

_ATTRIBUTE = "merge=agentpm"


def is_named(root: Path, file: str | None = None) -> bool:
    """Whether .gitattributes, which all clones share, asks for the driver."""
    return ask_git(root, "check-attr", "merge", "--", file or DEFAULT_PLAN).endswith(": agentpm")


def can_run(root: Path) -> bool:
    """Whether this clone's own settings give the driver a program that is there."""
    try:
        words = shlex.split((run_git(root, "config", "merge.agentpm.driver") or "").replace("%%", "%"))
    except ValueError:
        return False
    return bool(words and shutil.which(words[0]))


def install(root: Path, file: str | None = None) -> Path:
    """Set the driver in this clone's git config, and name the plan in .gitattributes, whose path is returned."""
    checkout = find_checkout(root.resolve())
    if checkout is None:
        raise ApmError(Code.INVALID_ARGUMENT, f"{root} is not in a git repository. Run git init there first.")
    if file:
        home, plan = root, inside(root, file).relative_to(root.resolve()).as_posix()
    else:  # the project may begin in a folder above this one
        found = locate(root).artifacts_dir.parent
        home, plan = (
            found if found in root.resolve().parents and found.is_relative_to(checkout.top) else root,
            DEFAULT_PLAN,
        )
    attributes = (home / ".gitattributes").resolve()
    with reporting_write_failure(attributes):
        held = attributes.read_bytes() if attributes.exists() else b""
    if b"\0" in held:
        raise ApmError(Code.INVALID_ARGUMENT, f"{attributes} is in UTF-16, which git can't read. Save it as UTF-8.")
    for name, value in {"name": "AgentPM plan", "driver": f"{_command()} merge-driver %O %A %B %P"}.items():
        if run_git(root, "config", "--local", f"merge.agentpm.{name}", value) is None:
            message = f"Can't set merge.agentpm.{name} in {root}. Check that `git config --local` works there."
            raise ApmError(Code.WRITE_FAILED, message)
    line = f"{_pattern(plan)} {_ATTRIBUTE}".encode()
    if line.split() not in map(bytes.split, held.splitlines()):
        newline = b"\r\n" if b"\r\n" in held else b"\n"
        write_atomically(attributes, held + (newline if held and not held.endswith(b"\n") else b"") + line + newline)
    return attributes


def _command() -> str:
    """Give the command by its full path, since an editor may run git without the PATH that has it."""
    found = shutil.which("agentpm", path=sysconfig.get_path("scripts")) or shutil.which("agentpm")
    return shlex.quote(Path(found).absolute().as_posix()).replace("%", "%%") if found else "agentpm"


def _pattern(path: str) -> str:
    pattern = re.sub(r"[\\*?\[]|^[!#]", r"\\\g<0>", path if "/" in path else f"/{path}")
    return json.dumps(pattern, ensure_ascii=False) if re.search(r'[\s"]', pattern) else pattern
