"""The person's own git config, which no clone brings with it."""

import os
import shutil
from pathlib import Path

from apm_workspace.git import Checkout, find_checkout, git


def settings_of(checkout: Checkout) -> dict[str, str]:
    """Give every value by its key in lower case. A config that can't be read is an error."""
    return _listed(checkout.top, str(checkout.git_dir))


def own_settings(folder: Path | None) -> dict[str, str]:
    """Give those of the folder's repository or, outside any, those for all of the person's projects."""
    checkout = _repository(folder)
    return settings_of(checkout) if checkout else _listed(Path(os.sep), os.devnull)


def save_setting(folder: Path, key: str, value: str) -> None:
    checkout = _repository(folder)
    git(folder, *([f"--git-dir={checkout.git_dir}", "config"] if checkout else ["config", "--global"]), key, value)


def is_in_a_repository(folder: Path) -> bool:
    return _repository(folder) is not None


def _repository(folder: Path | None) -> Checkout | None:
    checkout = find_checkout(folder) if folder else None
    # A download can hold all the files of a bare repository, its config among them.
    return checkout if checkout and checkout.top != checkout.git_dir else None


def _listed(folder: Path, git_dir: str) -> dict[str, str]:
    if not shutil.which("git"):
        return {}
    listed = git(folder, f"--git-dir={git_dir}", "config", "--null", "--list")
    return dict(entry.partition("\n")[::2] for entry in os.fsdecode(listed).split("\0"))
