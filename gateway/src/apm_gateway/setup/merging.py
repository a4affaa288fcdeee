"""Whether git merges the plan through `agentpm merge-driver`."""

import shlex
import shutil
from pathlib import Path

from apm_workspace.git import run_git
from apm_workspace.layout import DEFAULT_PLAN


def is_named(root: Path, file: str | None = None) -> bool:
    """Whether .gitattributes, which all clones share, asks for the driver."""
    return (run_git(root, "check-attr", "merge", "--", file or DEFAULT_PLAN) or "").strip().endswith(": agentpm")


def can_run(root: Path) -> bool:
    """Whether this clone's own settings give the driver a program that is there."""
    try:
        words = shlex.split((run_git(root, "config", "merge.agentpm.driver") or "").replace("%%", "%"))
    except ValueError:
        return False
    return bool(words and shutil.which(words[0]))
