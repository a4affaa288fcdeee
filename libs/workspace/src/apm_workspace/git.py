"""Finds the git checkout around a folder. It runs on every call, so git itself is asked only for settings."""

import os
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from apm_errors import ApmError

CHECKOUT_NOT_FOUND = "CHECKOUT_NOT_FOUND"


@dataclass(frozen=True)
class Checkout:
    top: Path
    git_dir: Path
    common_dir: Path  # shared by all worktrees of the repository

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    def setting(self, name: str) -> str:
        config = self.common_dir / "config"
        stamp = config.stat().st_mtime_ns if config.exists() else 0
        return _settings(self.common_dir, stamp).get(name, "")

    def main_top(self) -> Path:
        if not self.is_linked:
            return self.top
        named = self.setting("core.worktree")  # a submodule's git folder is not inside its checkout
        top = (self.common_dir / named).resolve() if named else self.common_dir.parent
        if (named or self.common_dir.name == ".git") and (top / ".git").exists():
            return top
        raise ApmError(
            CHECKOUT_NOT_FOUND,
            f"The worktree {self.top} shares the plan of its main checkout, which can't be found. Put that checkout "
            "back, or keep the plan outside every checkout with `git config agentpm.plan git-dir`.",
        )


def find_checkout(folder: Path) -> Checkout | None:
    for top in (folder, *folder.parents):
        marker = top / ".git"
        if marker.is_file():
            return _follow(marker)
        if (marker / "HEAD").exists():
            return Checkout(top, marker, marker)
    if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
        return Checkout(folder, folder, folder)  # a bare repository
    return None


def _follow(marker: Path) -> Checkout:
    git_dir = (marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    if not git_dir.is_dir():
        raise ApmError(
            CHECKOUT_NOT_FOUND,
            f"{marker.parent} belongs to a repository that is no longer at {git_dir}. If the main checkout was "
            "moved, run `git worktree repair` in it. If it was removed, put it back.",
        )
    pointer = git_dir / "commondir"
    common_dir = (git_dir / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.exists() else git_dir
    return Checkout(marker.parent, git_dir, common_dir)


@lru_cache(maxsize=64)
def _settings(common_dir: Path, _config_stamp: int) -> dict[str, str]:
    wanted = r"^(agentpm\.plan|core\.bare|core\.worktree)$"
    found = run_git(common_dir, f"--git-dir={common_dir}", "config", "--null", "--get-regexp", wanted)
    entries = (entry.partition("\n") for entry in (found or "").split("\0"))
    return {name: value for name, _, value in entries}


def run_git(folder: Path, *arguments: str) -> str | None:
    """Give what a git command prints, or None if it fails or git is not installed."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
