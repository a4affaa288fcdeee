"""The worktree in which landings are tried, and the one step that moves the target."""

import os
from contextlib import suppress
from pathlib import Path

from tenacity import TryAgain, retry, retry_if_exception_message, stop_after_delay, wait_fixed

from apm_errors import ApmError, listing
from apm_runner.adapters.git.commands import Git, Repository, in_thread
from apm_runner.application.ports import Applied
from apm_runner.domain.work import Work, digest
from apm_text import shorten_line

_PICK = ("cherry-pick", "--ff", "--keep-redundant-commits", "--allow-empty-message", "--cleanup=whitespace")


class GitTrials:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository, self.folder = repository, folder
        self._git = repository.at(folder)
        self._top = ""

    @in_thread
    def tip(self, branch: str) -> str:
        if tip := self._repository.tips(branch)[0]:
            return tip
        raise ApmError("TARGET_NOT_FOUND", f"The branch {branch} is gone. Bring it back, or choose another.")

    @in_thread
    def has_landed(self, work: Work) -> bool:
        if not work.landing_as:
            return False
        source, target = self._repository.tips(work.branch, work.target)
        return source in ("", work.landing_from) and self._repository.contains(target, work.landing_as)

    @in_thread
    def start_from(self, commit: str) -> None:
        """Ignored files go too, or what an earlier check built could make this one pass."""
        repository, self._top = self._repository, commit
        git_dir = repository.git_dir_of(self.folder)
        if git_dir and (self.folder / ".git").is_file() and not (git_dir / "sequencer").exists():
            with suppress(ApmError):
                self._git = repository.at(self.folder, git_dir)
                self._git("checkout", "--quiet", "--force", "--detach", commit)
                self._git("clean", "-ffdxq")
                return
        repository.remove_worktree(self.folder)
        self._git = repository.add_worktree(self.folder, commit, "--detach")

    @in_thread
    def apply(self, work: Work, report: str, commit: str) -> Applied:
        git, repository, top = self._git, self._repository, self._top
        source = repository.tips(work.branch)[0] or commit
        fork = repository.fork_point(work, source, top)
        commits = [line.split() for line in git("rev-list", "--reverse", "--parents", f"{fork}..{source}").splitlines()]
        if not commits:
            return Applied(source, top)
        conflicts: list[str] = []
        # Several attempts land as one commit, so that the target's history has none that failed.
        is_plain = work.starts <= 1 and all(len(each) == 2 for each in commits)
        if not is_plain or self._pick([each[0] for each in commits]):
            conflicts = self._pick([repository.commit(f"{source}^{{tree}}", [fork], work, report)])
        if conflicts:
            return Applied(source, conflicts=conflicts)
        head, tree, earlier_tree = git("rev-parse", "HEAD", "HEAD^{tree}", f"{top}^{{tree}}").split()
        if tree == earlier_tree:
            git("reset", "--quiet", "--hard", head := top)
        self._top = head
        return Applied(source, head)

    def _pick(self, commits: list[str]) -> list[str]:
        """Give the files that conflict."""
        try:
            self._git(*_PICK, *commits)
        except ApmError:
            conflicts = self._git.listed("diff", "--name-only", "--diff-filter=U", "-z")
            self._git("cherry-pick", "--quit")
            self._git("reset", "--quiet", "--hard", self._top)
            if not conflicts:
                raise
            return conflicts
        return []

    @in_thread
    def fast_forward(self, target: str, old: str, new: str) -> str:
        try:
            return self._fast_forward(target, old, new)
        except TryAgain:
            return f"The checkout of {target} keeps changing its branch."
        except ApmError as error:
            said = error.message.removeprefix("git merge failed: ").removeprefix("error: ").removesuffix("Aborting")
            return shorten_line(said, 1000)

    @retry(  # editors take git's locks for a moment
        retry=retry_if_exception_message(match=r"(?s).*\.lock'"),
        stop=stop_after_delay(3),
        wait=wait_fixed(0.1),
        reraise=True,
    )
    def _fast_forward(self, target: str, old: str, new: str) -> str:
        ref = f"refs/heads/{target}"
        if self._is_being_rewritten(target):
            return f"A rebase or a bisection of {target} is under way."
        if (git := self._checkout_of(target)) is None:
            self._repository.git("update-ref", "-m", "agentpm: land", ref, new, old)
            return ""
        if deleted := git.listed("ls-files", "--deleted", "-z"):  # git would quietly bring them back
            changed = git.listed("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=MT", old, new)
            if clashing := sorted(set(deleted).intersection(changed)):
                return f"It changes {listing(clashing, 10)}, which you have deleted in {git.folder}."
        commit, branch, *_ = git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--").split()
        if branch != ref:  # a person has just switched
            raise TryAgain
        if commit != old:
            return f"{target} has moved."
        options = "--ff-only", "--no-squash", "--no-overwrite-ignore", "--no-verify-signatures", "--quiet"
        git.using(GIT_REFLOG_ACTION="agentpm: land")("merge", *options, new)
        return ""

    def _checkout_of(self, target: str) -> Git | None:
        with self._repository.changing_worktrees():
            listed = self._repository.git("worktree", "list", "--porcelain")
        for lines in map(str.splitlines, listed.split("\n\n")):
            if f"branch refs/heads/{target}" in lines and (folder := Path(lines[0].removeprefix("worktree "))).is_dir():
                if folder == self._repository.common_dir:  # as git names a submodule's checkout
                    folder = Path(self._repository.git("rev-parse", "--show-toplevel"))
                return self._repository.at(folder)
        return None

    def _is_being_rewritten(self, target: str) -> bool:
        common = self._repository.common_dir
        for git_dir in (common, *common.glob("worktrees/*")):
            for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"):
                with suppress(OSError):
                    if os.fsdecode((git_dir / name).read_bytes()).strip().removeprefix("refs/heads/") == target:
                        return True
        return False

    @in_thread
    def obstacles(self, target: str) -> str:
        git, common = self._checkout_of(target), self._repository.common_dir
        status = git and git.maybe("status", "--porcelain", "-uall", "--ignored=matching")
        marks = [(common / name).exists() for name in ("index.lock", "MERGE_HEAD", f"refs/heads/{target}.lock")]
        return digest(repr((status, marks, self._is_being_rewritten(target))))

    @in_thread
    def close(self) -> None:
        self._repository.remove_worktree(self.folder)
        with suppress(OSError):
            self.folder.parent.rmdir()
