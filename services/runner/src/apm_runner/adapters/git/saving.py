"""Turning what an agent left in its worktree into a commit. It can be done again after a crash at any point."""

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from apm_errors import ApmError, listing
from apm_runner.adapters.git.commands import Git, Repository
from apm_runner.application.ports import NEEDS_A_PERSON, Saved
from apm_runner.domain.conflicts import Conflict
from apm_runner.domain.work import Work

_SUBMODULE = "160000"


class Handover(Struct, frozen=True):
    """A worktree as its agent got it. While this is stored, the worktree may hold the only copy of some work."""

    folder: str
    start: str
    base: str
    conflicts: list[str]
    not_its_work: dict[str, list[int]]  # what the set-up left, and each file's stamp
    lent: list[str]  # files that the client needs there
    version: int = 1


def changed_paths(git: Git) -> list[str]:
    return [entry[3:] for entry in git.listed("status", "--porcelain", "-z", "-uall", "--no-renames")]


def stamp_of(path: Path) -> list[int]:
    with suppress(OSError):
        if not _is_repository(path):
            status = path.lstat()
            return [status.st_mtime_ns, status.st_size, status.st_mode]
    return []


def _is_repository(path: Path) -> bool:
    return not path.is_symlink() and (path / ".git").exists()


class Saving:
    def __init__(self, repository: Repository, work: Work, handover: Handover, git_dir: Path) -> None:
        self._repository, self._work, self._handover, self._git_dir = repository, work, handover, git_dir
        self._folder = Path(handover.folder)
        self._has_edits = False
        self._nested: list[str] = []
        # An index of our own, since a killed agent may have left git's locked.
        self._index = git_dir / "index-saving"
        self._git = repository.at(self._folder, git_dir).using(GIT_INDEX_FILE=str(self._index))

    def save(self, report: str, stand_ins: Collection[str]) -> Saved:
        git, handover, repository = self._git, self._handover, self._repository
        self._stage(stand_ins)
        tree, head = git("write-tree"), git.maybe("rev-parse", "--verify", "HEAD^{commit}") or handover.start
        head_tree, start_tree = git("rev-parse", f"{head}^{{tree}}", f"{handover.start}^{{tree}}").split()
        parents = self._parents(head)
        commit = (
            head if (tree, parents) == (head_tree, [head]) else repository.commit(tree, parents, self._work, report)
        )
        conflicts = self._conflicts()
        unresolved = [path for path, conflict in conflicts.items() if conflict.has_markers]
        if conflicts and not repository.contains(commit, handover.base):  # the merge was aborted
            unresolved = list(conflicts)
        if unresolved:
            if self._has_edits or head != handover.start:
                self._keep(commit)
            self._move_branch(handover.start, handover.start)
            return Saved(handover.start, has_work=True, is_touched=False, unresolved=unresolved)
        self._move_branch(commit, head)
        self._index.replace(self._git_dir / "index")
        # Whatever a check or a reviewer commits then stays off the branch.
        (self._git_dir / "HEAD.lock").unlink(missing_ok=True)
        git("update-ref", "--no-deref", "HEAD", commit)
        changes = git.listed("diff-tree", "-r", "-z", "--no-renames", handover.base, commit)
        pairs = zip(changes[::2], changes[1::2], strict=True)
        self._refuse_repositories([path for modes, path in pairs if modes.split()[1] == _SUBMODULE] + self._nested)
        one_sided = [path for path, conflict in conflicts.items() if conflict.drops_a_side]
        is_touched = tree != start_tree or bool(conflicts)
        return Saved(commit, bool(changes or one_sided), is_touched, one_sided=one_sided)

    def _stage(self, stand_ins: Collection[str]) -> None:
        git, handover, folder = self._git, self._handover, self._folder
        for leftover in (self._index, self._git_dir / "index-saving.lock"):
            leftover.unlink(missing_ok=True)
        shutil.copy2(self._git_dir / "index", self._index)  # its time tells git which entries to doubt
        paths = {path for path in changed_paths(git) if handover.not_its_work.get(path) != stamp_of(folder / path)}
        self._has_edits = bool(paths)
        paths.update(handover.conflicts)
        empty = [path for path in paths if stamp_of(folder / path)[1:2] == [0]]
        if empty := [path for path in empty if any(fnmatchcase(path, glob) for glob in stand_ins)]:
            for path in set(empty) - set(git.listed("ls-files", "-z", "--", *empty)):
                (folder / path).unlink()
                paths.remove(path)
        self._nested = [path for path in paths if _is_repository(folder / path)]
        files = sorted(paths.difference(self._nested, handover.lent))
        # A file may have given way to a folder, or the other way round.
        gone = {path for path in files if not ((folder / path).is_symlink() or (folder / path).is_file())}
        for options, names in ((["--force-remove"], gone), (["--add", "--replace"], set(files) - gone)):
            if names:
                git("update-index", *options, "-z", "--stdin", stdin=b"".join(os.fsencode(f"{n}\0") for n in names))
        if handover.lent:
            source = handover.base if handover.conflicts else handover.start
            git("reset", "--quiet", source, "--", *handover.lent)

    def _parents(self, head: str) -> list[str]:
        merging = []
        with suppress(FileNotFoundError):
            merging = (self._git_dir / "MERGE_HEAD").read_text().split()
        return [head, *(each for each in merging if not self._repository.contains(head, each))]

    def _conflicts(self) -> dict[str, Conflict]:
        git, handover = self._git, self._handover
        if not handover.conflicts:
            return {}

        def content(revision: str, path: str) -> bytes | None:
            with suppress(ApmError):
                return git.raw("cat-file", "blob", f"{revision}:{path}")
            return None

        versions = git("merge-base", handover.start, handover.base), handover.start, handover.base, ":0"
        return {path: Conflict(*(content(each, path) for each in versions)) for path in handover.conflicts}

    def _move_branch(self, commit: str, ancestor: str) -> None:
        """Only the task's own branch moves, whichever the agent went to. What that would drop is kept."""
        repository, branch = self._repository, self._work.branch
        [tip] = repository.tips(branch)
        for earlier in {tip, self._handover.start} - {"", ancestor}:
            if not repository.contains(commit, earlier):
                self._keep(earlier)
        if tip != commit:
            (repository.common_dir / f"refs/heads/{branch}.lock").unlink(missing_ok=True)  # a killed agent's
            repository.git("update-ref", "-m", "agentpm: save", f"refs/heads/{branch}", commit)

    def _keep(self, commit: str) -> None:
        name = self._work.branch.removeprefix("agentpm/")
        self._repository.git("update-ref", f"refs/agentpm/kept/{name}/{commit[:12]}", commit)

    def _refuse_repositories(self, paths: Sequence[str]) -> None:
        if nested := sorted({path.rstrip("/") for path in paths if _is_repository(self._folder / path)}):
            message = (
                f"The agent worked in {listing(nested, 5)}, a submodule or a repository of its own, which can't be "
                f"landed. Its worktree is kept at {self._folder}. Remove that `.git` to land the files, or take what "
                "you need and delete the worktree."
            )
            raise ApmError(NEEDS_A_PERSON, message)
