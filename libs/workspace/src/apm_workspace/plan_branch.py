"""The git branch that a plan travels on. Nothing here touches an index or a checked-out file, and nothing forces."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from apm_errors import ApmError, Code, listing
from apm_workspace.git import ask_git, git
from apm_workspace.layout import ARTIFACTS, BRIEF_NAME, PlanLocation

_MOST_BYTES = 256 << 20
_NETWORK_SECONDS = 300
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "AgentPM"), ("EMAIL", "agentpm@localhost"))
}


class PlanBranch:
    def __init__(self, where: PlanLocation) -> None:
        if where.repository is None:
            message = f"{where.plan_file} is not in a git repository. Run git init in the project first."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        self.name, self.plan_path = where.repository.branch, where.repository.path
        folder = PurePosixPath(self.plan_path).parent
        self.brief_path = (folder / BRIEF_NAME).as_posix() if folder.name == ARTIFACTS else ""
        checkout = where.repository.checkout
        self._folder = checkout.top if checkout else where.repository.common_dir
        self._local_ref = f"refs/heads/{self.name}"
        # The branch itself won't do for this: a person's git may move it, with no merge into the live plan.
        self._merged_ref = f"refs/agentpm/merged/{where.state_dir.name}"

    # Commits

    def merged(self) -> str:
        """Give the latest commit that the live plan has taken in, if any."""
        return self.commit_of(self._merged_ref)

    def local_tip(self) -> str:
        return self.commit_of(self._local_ref)

    def fetched_tip(self, remote: str) -> str:
        return self.commit_of(self._tracking_ref(remote)) if remote else ""

    def commit_of(self, name: str) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def common_ancestor(self, one: str, other: str) -> str:
        return self._ask("merge-base", one, other) if one and other else ""

    def contains(self, commit: str, ancestor: str) -> bool:
        return not ancestor or commit == ancestor or self.common_ancestor(commit, ancestor) == ancestor

    def merge_base(self, commit: str, *, is_tracked: bool) -> str:
        """Give the latest version that both a commit and the live plan come from, which may be among the code."""
        if found := self.common_ancestor(merged := self.merged(), commit):
            return found
        ours, theirs = ["HEAD"] if is_tracked else self.tracked_until(merged), self.tracked_until(commit)
        shared = [base for one in ours for other in theirs if (base := self.common_ancestor(one, other))]
        return self._ask("merge-base", "--independent", *shared).partition("\n")[0] if shared else ""

    def tracked_until(self, commit: str) -> list[str]:
        """Give the code commits at which clones moved the plan to this branch, as far as this clone has them."""
        found = self._ask("log", "--max-parents=0", "--format=%(trailers:key=Tracked-until,valueonly)", commit)
        return list(filter(None, map(self.commit_of, found.split())))

    def has(self, commit: str, path: str) -> bool:
        return bool(commit and self._ask("cat-file", "-s", f"{commit}:{path}"))

    def read(self, commit: str, path: str) -> bytes:
        """Give nothing for a file that is not there."""
        size = self._ask("cat-file", "-s", f"{commit}:{path}") if commit and path else ""
        if size and int(size) > _MOST_BYTES:
            message = f"{path} on {self.name} is over the limit of {_MOST_BYTES >> 20} MB. Revert that commit there."
            raise ApmError(Code.LIMIT_EXCEEDED, message, limit=_MOST_BYTES)
        return git(self._folder, "cat-file", "blob", f"{commit}:{path}") if size else b""

    def commit(self, files: Mapping[str, bytes], parents: Sequence[str], message: str) -> str:
        """Make a commit of these files, which share a folder. No ref moves."""
        entries = [
            b"100644 blob %b\t%b\0"
            % (self._make("hash-object", "-w", "--stdin", stdin=content), os.fsencode(PurePosixPath(path).name))
            for path, content in files.items()
        ]
        tree = self._make("mktree", "-z", stdin=b"".join(entries))
        for folder in reversed(PurePosixPath(self.plan_path).parent.parts):
            tree = self._make("mktree", "-z", stdin=b"040000 tree %b\t%b\0" % (tree, os.fsencode(folder)))
        options = [word for parent in parents for word in ("-p", parent)]
        if self._ask("config", "--type=bool", "commit.gpgSign") == "true":
            options.append("-S")
        env = None if self._ask("var", "GIT_COMMITTER_IDENT") and self._ask("var", "GIT_AUTHOR_IDENT") else _NOBODY
        made = git(self._folder, "commit-tree", *options, tree.decode(), stdin=message.encode(), env=env, seconds=120)
        return made.decode().strip()

    def mark_merged(self, commit: str) -> None:
        git(self._folder, "update-ref", self._merged_ref, commit)
        if self.contains(commit, tip := self.local_tip()) and not self.is_checked_out():
            git(self._folder, "update-ref", self._local_ref, commit, tip)

    def is_checked_out(self) -> bool:
        return f"branch {self._local_ref}" in self._ask("worktree", "list", "--porcelain").splitlines()

    # Remotes

    def remote(self, named: str = "") -> str:
        """Give the remote to use, which is nothing if the repository has none."""
        remotes = self._ask("remote").split()
        chosen = named or self._ask("config", f"branch.{self.name}.remote")
        if chosen in remotes or not (chosen or remotes):
            return chosen
        if not chosen and ("origin" in remotes or len(remotes) == 1):
            return "origin" if "origin" in remotes else remotes[0]
        problem = f"There is no remote {chosen!r}" if chosen else "This repository has several remotes, and no origin"
        raise ApmError(Code.INVALID_ARGUMENT, f"{problem}. Name one that it has: {listing(remotes) or 'none'}.")

    def fetches_all_branches(self, remote: str) -> bool:
        """A shallow or single-branch clone doesn't."""
        return "*" in self._ask("config", "--get-all", f"remote.{remote}.fetch")

    def fetch(self, remote: str, *, unasked: bool = False) -> str:
        """Give the remote's tip, if it has the branch. `unasked` is for when nobody is there to type a password."""
        env = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "force"} if unasked else None
        seconds = 20 if unasked else _NETWORK_SECONDS
        if not git(self._folder, "ls-remote", "--", remote, self._local_ref, env=env, seconds=seconds):
            return ""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        refspec = f"+{self._local_ref}:{self._tracking_ref(remote)}"
        git(self._folder, "fetch", *options, "--", remote, refspec, env=env, seconds=seconds)
        return self.fetched_tip(remote)

    def push(self, remote: str, commit: str) -> None:
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        git(self._folder, "push", *options, "--", remote, f"{commit}:{self._local_ref}", seconds=_NETWORK_SECONDS)
        git(self._folder, "update-ref", self._tracking_ref(remote), commit)

    def _tracking_ref(self, remote: str) -> str:
        return f"refs/remotes/{remote}/{self.name}"

    def _ask(self, *arguments: str) -> str:
        return ask_git(self._folder, *arguments)

    def _make(self, *arguments: str, stdin: bytes) -> bytes:
        return git(self._folder, *arguments, stdin=stdin).strip()
