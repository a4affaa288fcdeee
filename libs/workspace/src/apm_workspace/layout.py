"""Where a project's plan and machine-local state are kept.

Every call looks at the disk again, or two processes could take different locks. Only arithmetic on paths is cached.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath

from msgspec import Struct

from apm_errors import ApmError, Code
from apm_workspace.data_folder import data_dir
from apm_workspace.git import Checkout, ask_git, find_checkout

ARTIFACTS = "apm-artifacts"
PLAN_NAME = "artifacts.json"
DEFAULT_PLAN = f"{ARTIFACTS}/{PLAN_NAME}"
BRIEF_NAME = "project-brief.md"  # beside the plan
LAST_WRITTEN = "last-written.json"  # in the state folder: a hard link to the plan
_LOCAL_STATE = ".state"


class InRepository(Struct, frozen=True):
    """A plan as git sees it."""

    common_dir: Path
    path: str  # the same in every clone
    checkout: Checkout | None  # the one whose files it is among, unless it is kept in git's own folder

    @property
    def is_tracked(self) -> bool:
        return self.checkout is not None and self.checkout.tracks(self.path)

    @property
    def branch(self) -> str:
        return branch_of(self.path)


class PlanLocation(Struct, frozen=True):
    plan_file: Path
    artifacts_dir: Path  # the project's apm-artifacts/, which linked worktrees share
    state_dir: Path  # this plan's lock, claims, history, operations and backups; it may not exist yet
    repository: InRepository | None = None

    @property
    def brief_file(self) -> Path:
        return self.plan_file.with_name(BRIEF_NAME)

    def make_state_dir(self) -> Path:
        if not self.state_dir.is_dir():
            local = self.artifacts_dir / _LOCAL_STATE
            self.state_dir.mkdir(parents=True, exist_ok=True)
            if self.state_dir.is_relative_to(local):
                (local / ".gitignore").write_text("*\n")
        return self.state_dir


def locate(root: str | Path, plan: str = "") -> PlanLocation:
    """Find a project's plan, by the `root` and `plan` of a PlanRef."""
    is_folder = os.path.isdir(root) or Path(root).parent == data_dir()
    if not os.path.isabs(root) or not is_folder:
        raise ApmError(Code.INVALID_ARGUMENT, f"The project root {str(root)!r} is not the absolute path of a folder.")
    try:
        return _locate(real_path(root), plan)
    except (OSError, RuntimeError, ValueError) as error:  # such as a loop of symlinks, or a damaged .git file
        raise ApmError(Code.PLAN_UNREADABLE, f"Can't find the plan of {root}: {error}. Mend that first.") from error


def real_path(path: str | Path) -> Path:
    return _joined(os.path.realpath(path))


@lru_cache(maxsize=256)
def _joined(*parts: str | Path) -> Path:
    return Path(*parts)


def _locate(folder: Path, plan: str) -> PlanLocation:
    checkout = find_checkout(folder)
    artifacts_dir = _artifacts_dir(checkout, folder) if checkout else _joined(folder, ARTIFACTS)
    is_default = plan in ("", DEFAULT_PLAN)
    plan_file = real_path(f"{artifacts_dir}/{PLAN_NAME}") if is_default else inside(folder, plan)
    local_state = _local_state_dir(artifacts_dir, plan_file)
    if checkout is None:
        return PlanLocation(plan_file, artifacts_dir, local_state)
    owner = find_checkout(os.path.dirname(plan_file))
    state_dir = _named_state_dir(checkout.common_dir, owner, plan_file)
    if not os.path.exists(state_dir) and os.path.isdir(local_state):
        _adopt(local_state, state_dir)
    return PlanLocation(plan_file, artifacts_dir, state_dir, _in_repository(checkout.common_dir, owner, plan_file))


@lru_cache(maxsize=64)
def _in_repository(common_dir: Path, owner: Checkout | None, plan_file: Path) -> InRepository | None:
    if plan_file.is_relative_to(home := common_dir / "agentpm"):
        return InRepository(common_dir, plan_file.relative_to(home).as_posix(), None)
    return InRepository(owner.common_dir, plan_file.relative_to(owner.top).as_posix(), owner) if owner else None


def branch_of(path: str) -> str:
    """Give the branch that a plan travels on, by the plan's path in the repository."""
    return "agentpm/plan" if path == DEFAULT_PLAN else f"agentpm/plan-{_state_name(path)}"


def inside(root: Path, path: str) -> Path:
    """Resolve a path that a caller gave, symlinks included, and refuse one that leaves the project."""
    try:
        resolved = (root / path).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise ApmError(Code.INVALID_ARGUMENT, f"{path!r} is not a usable path ({error}). Give another.") from None
    if not resolved.is_relative_to(root.resolve()):
        raise ApmError(Code.INVALID_ARGUMENT, f"{path} is outside the project {root}. Give a path inside it.")
    if ".git" in (part.lower() for part in resolved.relative_to(root.resolve()).parts):
        raise ApmError(Code.INVALID_ARGUMENT, f"{path} is inside git's own folder. Give another path.")
    return resolved


def _artifacts_dir(checkout: Checkout, folder: Path) -> Path:
    """Give the nearest apm-artifacts/ at or above a folder, as git finds its repository, or else the folder's own."""
    candidates = _candidates(top := _shared_top(checkout), checkout.top, folder)
    for candidate in candidates:
        # The state still marks the place after `git clean` has taken an uncommitted plan.
        if os.path.isdir(candidate) or (_git_state_dir(checkout, candidate / PLAN_NAME) / LAST_WRITTEN).exists():
            return candidate
    if len(candidates) > 1:  # a fresh clone has only the branches to tell where its plans belong
        patterns = ("refs/heads/agentpm/*", "refs/remotes/*/agentpm/*")
        refs = ask_git(folder, "for-each-ref", "--format=%(refname)", *patterns).split()
        for candidate in candidates:
            if any(ref.endswith(branch_of((candidate.relative_to(top) / PLAN_NAME).as_posix())) for ref in refs):
                return candidate
    return candidates[0]


@lru_cache(maxsize=64)
def _candidates(shared_top: Path, top: Path, folder: Path) -> list[Path]:
    subfolder = folder.relative_to(top)
    return [shared_top / each / ARTIFACTS for each in (subfolder, *subfolder.parents)]


def _shared_top(checkout: Checkout) -> Path:
    is_bare = checkout.setting("core.bare") == "true"
    match checkout.setting("agentpm.plan").lower() or ("git-dir" if is_bare else "main"):
        case "main":
            return checkout.main_top()
        case "worktree":
            return checkout.top
        case "git-dir":
            return checkout.common_dir / "agentpm"
        case other:
            message = f"`git config agentpm.plan` is {other!r}. Set it to main, worktree or git-dir."
            raise ApmError(Code.INVALID_ARGUMENT, message)


@lru_cache(maxsize=64)
def _local_state_dir(artifacts_dir: Path, plan_file: Path) -> Path:
    return artifacts_dir / _LOCAL_STATE / _state_name(os.path.relpath(plan_file, artifacts_dir.parent))


def _git_state_dir(checkout: Checkout, plan_file: Path) -> Path:
    return _named_state_dir(checkout.common_dir, find_checkout(os.path.dirname(plan_file)), plan_file)


@lru_cache(maxsize=64)
def _named_state_dir(common_dir: Path, owner: Checkout | None, plan_file: Path) -> Path:
    """Name the state by the file alone, so that every way to reach it shares one lock and survives a move."""
    home = common_dir / "agentpm"
    if plan_file.is_relative_to(home):
        return home / _state_name(f"git-dir:{plan_file.relative_to(home).as_posix()}")
    if owner is None:
        return home / _state_name(plan_file)
    worktree = f"{owner.git_dir.name}:" if owner.is_linked else ""
    return owner.common_dir / "agentpm" / _state_name(worktree + plan_file.relative_to(owner.top).as_posix())


def _state_name(plan: str | PurePath) -> str:
    key = PurePath(plan).as_posix()
    return "default" if key == DEFAULT_PLAN else hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def _adopt(local_state: Path, state_dir: Path) -> None:
    """Keep the claims and history of a project that ran `git init` after it had a plan."""
    with suppress(OSError):  # another process got there first, or the folder is read-only
        state_dir.parent.mkdir(exist_ok=True)
        shutil.move(local_state, state_dir)
