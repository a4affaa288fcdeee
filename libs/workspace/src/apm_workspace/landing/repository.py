"""The target branch, and what it or a checkout has. Git is asked again only once a ref has moved."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from apm_errors import ApmError, Code
from apm_workspace.files import write_atomically
from apm_workspace.git import Checkout
from apm_workspace.landing.objects import Objects
from apm_workspace.landing.tracing import arrival, arrival_by_branch

_USUAL_TARGETS = ("main", "master")
_REVISION = re.compile(r"\w[\w./~^-]*")  # it comes from the plan, and must not become an option
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MOST_ANSWERS = 500

_Memory = dict[str, dict[str, str]]
"""Answers by question: under "" those that hold for good, and under a stamp those that hold while no ref moves."""

_memories: dict[Path, _Memory] = {}  # for where the file can't be written


class Work(NamedTuple):
    commit: str
    branch: str = ""
    target: str = ""  # as it was when the work was completed


class Landed(NamedTuple):
    target: str
    commit: str


class Repository:
    def __init__(self, checkout: Checkout, lasting: dict[str, str], passing: dict[str, str]) -> None:
        self._checkout = checkout
        self._objects = Objects(checkout.common_dir)
        self._lasting = lasting
        self._passing = passing

    def target(self) -> str:
        """Give the branch that work completed now must land on, or "" if nothing tells."""
        usual = (name for name in _USUAL_TARGETS if self._branch_tip(name))
        return self._setting() or self._main_branch() or next(usual, "")

    def check_target(self) -> None:
        if (name := self._setting()) and not self._target_tip(name):
            message = f"`git config agentpm.target` is {name!r}, but there is no such branch. Mend that, and try again."
            raise ApmError(Code.INVALID_ARGUMENT, message)

    def landed(self, works: Sequence[Work]) -> dict[Work, Landed]:
        found = {work: landed for work in works if (landed := self._landed(work))}
        # Later work may have rewritten these lines before both were squashed, on a branch that is gone by now.
        for later, landed in list(found.items()):
            for work in works:
                is_beneath = work not in found and landed.target in self._targets(work)
                if is_beneath and self._arrival(work.commit, later.commit):
                    found[work] = landed
        return found

    def is_on_target(self, commit: str) -> bool:
        return bool(self._arrival(commit, self._target_tip(self.target())))

    def has(self, commit: str, branch: str = "") -> bool:
        """Tell whether this checkout has a commit's work."""
        git_dir = self._checkout.git_dir
        head = self._ask("rev-parse", "--verify", "HEAD", git_dir=git_dir)
        return bool(self._arrival(commit, head, self._branch_tip(branch)))

    def _landed(self, work: Work) -> Landed | None:
        for target in self._targets(work):
            if commit := self._arrival(work.commit, self._target_tip(target), self._branch_tip(work.branch)):
                return Landed(target, commit)
        return None

    def _targets(self, work: Work) -> list[str]:
        """Switching the main checkout, say to try the work out, does not move the target of what already waits."""
        if setting := self._setting():
            return [setting]
        now = self.target()
        if not self._target_tip(work.target):  # it was renamed or deleted
            return [now] if now != work.branch else []
        return [work.target, *([now] if now in _USUAL_TARGETS and now not in (work.target, work.branch) else [])]

    def _setting(self) -> str:
        return self._ask("config", "agentpm.target").removeprefix("refs/heads/")

    def _main_branch(self) -> str:
        return self._ask("symbolic-ref", "HEAD").removeprefix("refs/heads/")

    def _branch_tip(self, name: str) -> str:
        lines = self._ask("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return f"\n{lines}".partition(f"\n{name} ")[2].partition("\n")[0]

    def _target_tip(self, name: str) -> str:
        return self._branch_tip(name) or self._resolved(f"refs/remotes/{name}")

    def _resolved(self, name: str) -> str:
        return self._ask("rev-parse", "--verify", f"{name}^{{commit}}") if _REVISION.fullmatch(name) else ""

    def _arrival(self, commit: str, tip: str, branch_tip: str = "") -> str:
        commit, tip = (each if _HASH.fullmatch(each) else self._resolved(each) for each in (commit, tip))
        if not commit or not tip:
            return ""
        found = self._remembered(self._lasting, f"{commit} {tip}", lambda: arrival(self._objects, commit, tip))
        if found or branch_tip in ("", commit):
            return found
        question = f"{commit} {tip} {branch_tip}"
        return self._remembered(
            self._lasting, question, lambda: arrival_by_branch(self._objects, commit, branch_tip, tip)
        )

    def _ask(self, *command: str, git_dir: Path | None = None) -> str:
        objects = Objects(git_dir) if git_dir else self._objects
        question = " ".join((objects.git_dir.name, *command))
        return self._remembered(self._passing, question, lambda: objects.run(*command).strip())

    def _remembered(self, answers: dict[str, str], question: str, ask: Callable[[], str]) -> str:
        if question not in answers and question not in self._passing:
            try:
                answers[question] = ask()
            except ApmError:  # such as for a commit that has yet to be fetched
                self._passing[question] = ""
        return answers.get(question, "")


@contextmanager
def repository_of(checkout: Checkout) -> Iterator[Repository]:
    """Answers are kept in a file, since each command in a terminal is a new process."""
    file, stamp = checkout.common_dir / "agentpm" / "landing-1.json", _refs_stamp(checkout.common_dir)
    known = _memories.get(file, {})
    if stamp not in known:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            known = {key: dict(answers) for key, answers in json.loads(file.read_bytes()).items()}
    lasting, passing = dict(known.get("", {})), dict(known.get(stamp, {}))
    yield Repository(checkout, lasting, passing)
    _memories[file] = memory = {"": dict(list(lasting.items())[-_MOST_ANSWERS:]), stamp: passing}
    if memory != known:
        with suppress(ApmError):
            write_atomically(file, json.dumps(memory).encode())


def _refs_stamp(common_dir: Path) -> str:
    """Git changes a ref by replacing its file, which changes the folder too."""
    paths = [f"{common_dir}/{name}" for name in ("HEAD", "config", "packed-refs", "reftable")]
    paths.append(os.path.expanduser("~/.gitconfig"))  # noqa: PTH111 - Path.expanduser raises with no home
    for folder, _, names in os.walk(f"{common_dir}/refs/heads"):
        paths += [f"{folder}/{name}" for name in names]
    paths += [folder for folder, _, _ in os.walk(f"{common_dir}/refs/remotes")]
    with suppress(OSError):
        worktrees = [each.path for each in os.scandir(f"{common_dir}/worktrees")]
        paths += [f"{folder}/{name}" for folder in worktrees for name in ("HEAD", "reftable")]
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 - making a Path costs more than the call
            stamps.append((path, status.st_ino, status.st_mtime_ns))
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:32]
