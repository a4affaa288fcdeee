"""How the runner calls git: with no hooks, nothing in the background, and each command run to its end."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from apm_errors import ApmError
from apm_runner.adapters import locks
from apm_runner.adapters.folders import remove_tree
from apm_runner.domain.options import MOST_AGENTS
from apm_runner.domain.work import Work
from apm_text import shorten_line, strip_controls
from apm_workspace.git import Checkout, git, run_git

P = ParamSpec("P")
T = TypeVar("T")

_SECONDS = 1800
_SETTINGS = {
    "core.hooksPath": os.devnull,  # an agent may have written them, and one that refuses a commit would lose work
    "core.fsmonitor": "false",  # this and the next two start daemons, which would hold our locks
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.fsync": "committed",  # a worktree is removed once its files are in a commit
    "core.fsyncMethod": "batch",
    "rerere.enabled": "false",
    "merge.autoStash": "false",
    "submodule.recurse": "false",
}
_threads = ThreadPoolExecutor(MOST_AGENTS + 2, "git")


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(function)
    async def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(_threads, partial(function, *arguments, **keywords))

    return run


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str]

    def raw(self, *arguments: str, stdin: bytes = b"") -> bytes:
        with locks.for_a_program() as held:
            return git(self.folder, *arguments, stdin=stdin, env=self.env, seconds=_SECONDS, holding=held)

    def __call__(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*arguments, stdin=stdin)).rstrip("\n")

    def maybe(self, *arguments: str) -> str | None:
        with suppress(ApmError):
            return self(*arguments)
        return None

    def listed(self, *arguments: str) -> list[str]:
        """For a command with -z."""
        return os.fsdecode(self.raw(*arguments)).split("\0")[:-1]

    def using(self, **env: str) -> "Git":
        return replace(self, env={**self.env, **env})


class Repository:
    def __init__(self, checkout: Checkout) -> None:
        self.common_dir = checkout.common_dir
        env = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_EDITOR": "true"}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(_SETTINGS.items(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        env["GIT_CONFIG_COUNT"] = str(first + len(_SETTINGS))
        for role in ("AUTHOR", "COMMITTER"):
            if run_git(checkout.top, "var", f"GIT_{role}_IDENT") is None:
                env |= {f"GIT_{role}_NAME": "AgentPM", f"GIT_{role}_EMAIL": "agentpm@localhost"}
        self._env = env
        self.git = Git(self.common_dir, env).using(GIT_DIR=str(self.common_dir))
        self._signing = ["-S"] if self.git.maybe("config", "--bool", "commit.gpgSign") == "true" else []

    def at(self, folder: Path, git_dir: Path | None = None) -> Git:
        """With `git_dir`, it does not matter what an agent has done to the folder's `.git`."""
        found = Git(folder, self._env)
        return found.using(GIT_DIR=str(git_dir), GIT_WORK_TREE=str(folder)) if git_dir else found

    def tips(self, *branches: str) -> list[str]:
        """Give "" for a branch that is not there."""
        refs = [f"refs/heads/{name}" for name in branches]
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *refs).splitlines()
        found = dict(line.split(" ") for line in lines)
        return [found.get(ref, "") for ref in refs]

    def contains(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self.git.maybe("merge-base", "--is-ancestor", ancestor, commit) is not None

    def fork_point(self, work: Work, source: str, target_tip: str) -> str:
        """Give where a branch's own work starts. What a person has since taken off the target is not part of it."""
        shared = self.git.maybe("merge-base", source, target_tip) or work.base
        was_rewritten = (
            work.base not in ("", shared) and self.contains(work.base, shared) and self.contains(source, work.base)
        )
        return work.base if was_rewritten else shared

    def commit(self, tree: str, parents: list[str], work: Work, body: str) -> str:
        title = shorten_line(f"Task {work.id}: {work.title}", 100)
        message = strip_controls("\n\n".join(filter(None, (title, body.strip())))).encode(errors="replace")
        options = [*self._signing, *(part for parent in parents for part in ("-p", parent))]
        return self.git("commit-tree", *options, tree, stdin=message + b"\n")

    @contextmanager
    def changing_worktrees(self) -> Iterator[None]:
        """Git fails if it lists the worktrees while one is half made or half removed."""
        lock = locks.lock(self.common_dir / "agentpm" / "worktrees.lock", wait=True)
        assert lock
        try:
            yield
        finally:
            lock.release()

    def git_dir_of(self, folder: Path) -> Path | None:
        for pointer in self.common_dir.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                if os.path.normpath(pointer.parent / os.fsdecode(pointer.read_bytes()).strip()) == f"{folder}/.git":
                    return pointer.parent
        return None

    def add_worktree(self, folder: Path, start: str, *options: str) -> Git:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with self.changing_worktrees():
            self.git("worktree", "add", "--quiet", "--no-checkout", *options, str(folder), start)
        inside = self.at(folder, self.git_dir_of(folder))
        inside("reset", "--quiet", "--hard")
        return inside

    def remove_worktree(self, folder: Path) -> None:
        """`git worktree prune` would also forget the person's own, such as one on a disk that is unplugged."""
        remove_tree(folder)
        if git_dir := self.git_dir_of(folder):
            with self.changing_worktrees():
                (git_dir / "gitdir").unlink()
                remove_tree(git_dir)
