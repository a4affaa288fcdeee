"""Where the runner keeps things."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from apm_errors import ApmError, Code
from apm_workspace.git import Checkout
from apm_workspace.layout import PlanLocation


def records_folder(where: PlanLocation) -> Path:
    return where.state_dir / "runner"


def worktrees_folder(checkout: Checkout, where: PlanLocation) -> Path:
    """Outside the checkout, where no tool of the project's finds them, and not among what a restart clears."""
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser().resolve()
    repository = checkout.common_dir.parent if checkout.common_dir.name == ".git" else checkout.common_dir
    key = hashlib.sha256(os.fsencode(where.state_dir)).hexdigest()[:8]
    folder = home / "agentpm" / "worktrees" / f"{repository.name}-{key}"
    if folder.is_relative_to(checkout.top):
        message = f"Worktrees would be in your checkout, at {folder}. Set XDG_STATE_HOME to a folder outside it."
        raise ApmError(Code.NOT_CONFIGURED, message)
    return folder


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools, such as Go, make their folders read-only
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent), *(Path(parent, name) for name in names)):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder)
