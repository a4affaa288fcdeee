"""Each task's branch and worktree."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from apm_errors import ApmError
from apm_runner.adapters.folders import remove_tree
from apm_runner.adapters.git.commands import Git, Repository, in_thread
from apm_runner.adapters.git.saving import Handover, Saving, changed_paths, stamp_of
from apm_runner.adapters.records import read_record
from apm_runner.adapters.work_store import FileWorkStore
from apm_runner.application.ports import NEEDS_A_PERSON, Opened, Saved
from apm_runner.domain.work import Work, digest
from apm_text import shorten
from apm_workspace.files import write_atomically

_LONGEST_PATCH = 60_000


class GitWorktrees:
    def __init__(self, repository: Repository, folder: Path, records: Path, stand_ins: Collection[str]) -> None:
        self._repository, self._folder, self._records, self._stand_ins = repository, folder, records, stand_ins
        self._store = FileWorkStore(records)

    def folder_of(self, work: Work) -> Path:
        return self._folder / work.branch.rpartition("/")[2]

    def scratch_of(self, work: Work) -> Path:
        return Path(f"{self.folder_of(work)}.scratch")

    def _handover_file(self, work: Work) -> Path:
        return self._records / "handed-over" / f"{digest(work.uid)}.json"

    @in_thread
    def has_branch(self, name: str) -> bool:
        return bool(self._repository.tips(name)[0])

    @in_thread
    def open(self, work: Work, *, catch_up: bool) -> Opened:
        repository, folder = self._repository, self.folder_of(work)
        self._save(work, "")
        self._remove(work)
        tip, target = repository.tips(work.branch, work.target)
        if not target:
            raise ApmError("TARGET_NOT_FOUND", f"The branch {work.target} is gone. Bring it back, or choose another.")
        if not tip:
            repository.add_worktree(folder, target, "-b", work.branch)
            return Opened(folder, target, target, has_work=False)
        try:
            git = repository.add_worktree(folder, work.branch, *([] if catch_up else ["--detach"]))
        except ApmError as error:  # such as when a person is trying the branch out
            raise ApmError(NEEDS_A_PERSON, f"Its branch can't be given to an agent. {error.message}") from None
        base, conflicts = repository.fork_point(work, tip, target), []
        if catch_up and base != target:
            merged = target
            if not repository.contains(target, base):  # so that what a person took off the target leaves the branch too
                merged = repository.commit(f"{target}^{{tree}}", [target, base], work, f"{work.target} was rewritten.")
            base, conflicts = target, self._merge(git, work, merged)
            tip = git("rev-parse", "HEAD")
        has_work = bool(conflicts or git("diff-tree", "--name-only", base, tip))
        return Opened(folder, tip, base, has_work, conflicts)

    def _merge(self, git: Git, work: Work, target: str) -> list[str]:
        try:
            git("merge", "--quiet", "--ff", "--no-verify-signatures", "-m", f"Merge {work.target}", target)
        except ApmError as error:
            if conflicts := git.listed("diff", "--name-only", "--diff-filter=U", "-z"):
                return conflicts
            raise ApmError(NEEDS_A_PERSON, f"Its branch can't take in {work.target}. {error.message}") from None
        return []

    @in_thread
    def hand_over(self, work: Work, opened: Opened, files: Mapping[Path, str]) -> None:
        folder = opened.folder
        paths = changed_paths(self._repository.at(folder))
        lent = [path.relative_to(folder).as_posix() for path in files if path.is_relative_to(folder)]
        before = {path: stamp_of(folder / path) for path in paths}
        handover = Handover(str(folder), opened.commit, opened.base, list(opened.conflicts), before, lent)
        write_atomically(self._handover_file(work), msgspec.json.encode(handover))

    @in_thread
    def save(self, work: Work, report: str = "") -> Saved | None:
        return self._save(work, report)

    def _save(self, work: Work, report: str) -> Saved | None:
        repository, file = self._repository, self._handover_file(work)
        if not (handover := read_record(file, Handover)):
            return None
        folder = Path(handover.folder)
        git_dir = repository.git_dir_of(folder)
        if not folder.is_dir():
            saved = Saved(handover.start, has_work=False, is_touched=False)
        elif git_dir is None:
            message = f"Git no longer knows its worktree, {folder}. Take what you need from there, and delete it."
            raise ApmError(NEEDS_A_PERSON, message)
        else:
            try:
                saved = Saving(repository, work, handover, git_dir).save(report, self._stand_ins)
            except (ApmError, OSError) as error:
                if getattr(error, "code", "") == NEEDS_A_PERSON:
                    raise
                raise ApmError(
                    NEEDS_A_PERSON, f"Its work can't be committed, and is kept in {folder}. {error}"
                ) from None
            if handover.conflicts and not saved.unresolved:
                work.settle_conflicts(handover.base, saved.one_sided)
                self._store.save_now(work)  # before the handover goes, since only that tells of the conflict
            for path in handover.lent:
                (folder / path).unlink(missing_ok=True)
                repository.at(folder, git_dir).maybe("checkout-index", "--", path)
        file.unlink()
        if folder != self.folder_of(work):  # it was made with another XDG_STATE_HOME, or before the repository moved
            repository.remove_worktree(folder)
        return saved

    @in_thread
    def patch(self, work: Work) -> str:
        patch = self._repository.git.raw("diff-tree", "-p", "--stat", "-M", work.base, f"refs/heads/{work.branch}")
        return shorten(patch.decode(errors="replace"), _LONGEST_PATCH)

    @in_thread
    def close(self, work: Work) -> bool:
        repository = self._repository
        if self._handover_file(work).exists():
            return True
        self._remove(work)
        tip, target = repository.tips(work.branch, work.target)
        if not tip:
            return False
        has_landed = tip == work.landing_from and repository.contains(target, work.landing_as)
        if not has_landed and tip != work.base and not repository.contains(target, tip):
            return True
        with suppress(ApmError), repository.changing_worktrees():  # git refuses if a person has it checked out
            repository.git("branch", "--quiet", "-D", work.branch)
        return False

    def _remove(self, work: Work) -> None:
        remove_tree(self.scratch_of(work))
        self._repository.remove_worktree(self.folder_of(work))
