"""Finds the git checkout around a folder.

It runs on every call, so git itself is asked only for settings, and the disk is probed with strings: making a Path
costs more than the system call does.
"""

import os
import re
import stat
import subprocess
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from apm_errors import ApmError

CHECKOUT_NOT_FOUND = "CHECKOUT_NOT_FOUND"
GIT_FAILED = "GIT_FAILED"
_PASSWORD = re.compile(r"://[^/\s]*@")
_MADE_HERE = re.compile(rb"\t(?:commit|cherry-pick|revert|am)\b")  # as opposed to catching up with others' work


class Checkout(Struct, frozen=True):
    top: Path
    git_dir: Path
    common_dir: Path  # shared by all worktrees of the repository

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    def setting(self, name: str) -> str:
        return _settings(self.common_dir, self.config_stamp()).get(name, "")

    def config_stamp(self) -> int:
        """Differs once the repository's settings have changed."""
        try:
            return os.stat(f"{self.common_dir}/config").st_mtime_ns
        except FileNotFoundError:
            return 0

    def tracks(self, path: str) -> bool:
        """Tell whether the index has a file, by its path from the top."""
        while True:
            stamp = _stamp_of(f"{self.git_dir}/index")
            found = bool(stamp) and _tracks(self.top, path, stamp)
            if stamp == _stamp_of(f"{self.git_dir}/index"):  # or git changed it while it was being asked
                return found

    def head(self) -> tuple[str, str]:
        """Give HEAD's commit and branch. A detached HEAD has no branch, and a repository with no commit has neither."""
        found = run_git(self.top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--") or "\n"
        commit, name, *_ = os.fsencode(found).decode(errors="replace").split("\n")
        return commit, name.removeprefix("refs/heads/") if name != "HEAD" else ""

    def last_made(self) -> str:
        """Differs once a commit is made in this linked worktree. Empty if there is no reflog to tell."""
        try:
            log = Path(self.git_dir, "logs", "HEAD").read_bytes() if self.is_linked else b""
        except OSError:
            return ""
        return str(len(_MADE_HERE.findall(log))) if log else ""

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


def find_checkout(folder: str | Path) -> Checkout | None:
    top, below = str(folder), ""
    while top != below:
        kind = _kind_of(f"{top}/.git")
        if kind == stat.S_IFREG:
            return _follow(Path(top, ".git"))
        if kind and _kind_of(f"{top}/.git/HEAD"):
            return _main_checkout(top)
        top, below = os.path.dirname(top), top
    if os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects"):
        return Checkout(Path(folder), Path(folder), Path(folder))  # a bare repository
    return None


def _kind_of(path: str) -> int:
    """Give 0 for nothing. Unlike os.path.exists, this does not take what is forbidden to be absent."""
    try:
        return stat.S_IFMT(os.stat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return 0


@lru_cache(maxsize=64)
def _main_checkout(top: str) -> Checkout:
    git_dir = Path(top, ".git")
    return Checkout(Path(top), git_dir, git_dir)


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


def _stamp_of(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=64)
def _tracks(top: Path, path: str, _index_stamp: object) -> bool:
    return bool(run_git(top, "ls-files", "--", f":(literal){path}"))


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    seconds: float = 20,
    holding: Sequence[int] | None = None,
) -> bytes:
    """Give what a git command prints. Fails with GIT_FAILED, in git's own words.

    With `holding`, git keeps those descriptors open, and goes on to its end even if our process group is killed.
    """
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=folder,
            input=stdin,
            env={**os.environ, **env} if env else None,
            capture_output=True,
            timeout=seconds,
            check=True,
            pass_fds=holding or (),
            start_new_session=holding is not None,
        ).stdout
    except subprocess.CalledProcessError as error:
        cause = os.fsdecode(error.stderr or error.stdout).strip()[-2000:]
    except subprocess.TimeoutExpired:
        cause = f"it took more than {seconds:g} s."
    except OSError as error:
        cause = f"{error.strerror}. Is git installed?"
    raise ApmError(GIT_FAILED, f"git {arguments[0]} failed: {_PASSWORD.sub('://', cause)}")


def run_git(folder: Path, *arguments: str) -> str | None:
    """Give what a git command prints, or None if it fails or git is not installed."""
    try:
        return os.fsdecode(git(folder, *arguments))
    except ApmError:
        return None


def ask_git(folder: Path, *arguments: str) -> str:
    """For a short answer, where a failure means the same as none."""
    return (run_git(folder, *arguments) or "").strip()


def literal_pattern(path: str) -> str:
    """Spell a path so that git's patterns match it alone."""
    return re.sub(r"[\\*?\[]|^[!#]| $", r"\\\g<0>", path).replace("\n", "?")
