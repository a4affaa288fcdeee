"""Keeps a plan that has its own branch where it belongs, whatever git does to the checkout.

Git overwrites an ignored file when it checks out a commit that tracks it, and deletes it on leaving. The plan outlives
both through its hard link in the state folder, where it stays for as long as such a commit is checked out.
"""

import os
import shutil
import tempfile
import time
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from apm_errors import ApmError, Code, Notice, remedy
from apm_workspace.adoption import tip_to_adopt
from apm_workspace.files import write_atomically
from apm_workspace.git import ask_git, git, run_git
from apm_workspace.ignoring import keep_ignored
from apm_workspace.layout import LAST_WRITTEN, InRepository, PlanLocation
from apm_workspace.locking import locked
from apm_workspace.plan_branch import PlanBranch

_MARKER = "on-its-branch.json"
_LAST_BRIEF = "last-brief.md"
_CHECKOUT_SECONDS = 2
_TRIES = 10


class _Marker(msgspec.Struct):
    version: int = 1
    head_moves: int = 0  # the length of HEAD's reflog when the plan was last put in place


def live_file(where: PlanLocation, *, is_locked: bool = False) -> Path:
    """Give the file that holds the plan now, after bringing it there if need be."""
    home = where.plan_file
    if not _is_on_branch(where):
        if _is_same(home, where.state_dir / LAST_WRITTEN) or not (tip := tip_to_adopt(where)):
            return home
        branch = PlanBranch(where)
        try:
            with nullcontext() if is_locked else locked(where), suppress(FileExistsError):
                if not _is_on_branch(where) and tip_to_adopt(where):
                    _adopt(where, branch, tip)
        except ApmError as error:
            if error.code != Code.WRITE_FAILED:
                raise
            return Path(_scratch_copy(branch.read(tip, branch.plan_path)).name)  # in a sandbox, reads go on
        if not _is_on_branch(where):
            return home
    return _placed(where, is_locked)


def _placed(where: PlanLocation, is_locked: bool) -> Path:
    home, aside = where.plan_file, aside_file(where)
    try:
        for _ in range(_TRIES):
            if (wanted := _right_place(where)) == _present_place(where):
                return wanted or home
            with nullcontext() if is_locked else locked(where), suppress(FileExistsError):  # git was quicker: retry
                if (wanted := _right_place(where)) == aside:
                    _recover(where, aside)
                elif wanted == home and _present_place(where) != home:
                    bring_home(where)
    except (OSError, ApmError) as error:
        if isinstance(error, ApmError) and error.code != Code.WRITE_FAILED:
            raise
    return aside if aside.exists() else where.state_dir / LAST_WRITTEN  # enough for a read in a sandbox


def is_displaced(where: PlanLocation, path: Path) -> bool:
    """Tell whether `live_file` would now give another file, or move this one."""
    if not _is_on_branch(where) or path == where.state_dir / LAST_WRITTEN:
        return False
    wanted = _right_place(where)
    return (wanted or where.plan_file) != path or wanted != _present_place(where)


def is_live(where: PlanLocation, path: Path) -> bool:
    """Tell that a file which someone else wrote is not git's doing."""
    wait_for_git(where)
    return path == aside_file(where) or (
        path == where.plan_file and not (where.repository and where.repository.is_tracked)
    )


def wait_for_git(where: PlanLocation) -> None:
    """Git changes the files first and the index last. A lock older than that is a long commit's, or a crash's."""
    if _is_on_branch(where) and where.repository and (checkout := where.repository.checkout):
        with suppress(OSError):
            while 0 <= time.time() - (checkout.git_dir / "index.lock").stat().st_mtime < _CHECKOUT_SECONDS:
                time.sleep(0.005)


def _is_on_branch(where: PlanLocation) -> bool:
    return where.repository is not None and (where.state_dir / _MARKER).exists()


def _present_place(where: PlanLocation) -> Path | None:
    if aside_file(where).exists():
        return aside_file(where)
    return where.plan_file if where.plan_file.exists() else None


def _right_place(where: PlanLocation) -> Path | None:
    """It is nowhere if a person has deleted the plan."""
    assert where.repository
    is_there = where.plan_file.exists()
    if not _is_same(where.plan_file, where.state_dir / LAST_WRITTEN):
        wait_for_git(where)
    if not where.repository.is_tracked:
        is_missing = not is_there and not _present_place(where)
        is_deleted = is_missing and _has_a_sound_copy(where) and not _was_checked_out(where, where.repository)
        return None if is_deleted else where.plan_file
    if _is_same(where.plan_file, where.state_dir / LAST_WRITTEN) and where.repository.is_tracked:
        (where.state_dir / _MARKER).unlink(missing_ok=True)  # a person has chosen to track it again
        return where.plan_file
    return aside_file(where)


def notices(where: PlanLocation, path: Path) -> list[Notice]:
    if path == where.plan_file or not (where.repository and where.repository.is_tracked):
        return []
    message = (
        f"The commit that is checked out tracks an old copy of the plan, which is not used. The plan is at {path}."
    )
    return [Notice("OLD_COPY_CHECKED_OUT", message, (remedy("untrack", "remove that copy from this branch"),))]


def aside_file(where: PlanLocation) -> Path:
    return where.state_dir / "aside" / where.plan_file.name


def live_brief(where: PlanLocation) -> Path:
    return where.state_dir / _LAST_BRIEF if aside_file(where).exists() else where.brief_file


def bring_home(where: PlanLocation) -> None:
    """Put the plan and its brief back in the checkout. The caller holds the lock."""
    keep_ignored(where)
    moves = _head_moves(where)  # counted first, in case git moves again meanwhile
    home, aside = where.plan_file, aside_file(where)
    if aside.exists():
        link(aside, where.state_dir / LAST_WRITTEN)
        with suppress(FileNotFoundError):
            if (found := home.stat()) and is_live(where, home) and home.stat() == found:  # git left its copy behind
                shutil.move(home, where.state_dir / f"left-by-git-{home.name}")
    wait_for_git(where)
    _recover(where, home)
    aside.unlink(missing_ok=True)
    restore_brief(where)
    _mark(where, moves)


def mark_on_branch(where: PlanLocation) -> None:
    """From now on, a copy that a commit tracks is not the plan."""
    _mark(where, _head_moves(where))


def _mark(where: PlanLocation, head_moves: int) -> None:
    write_atomically(where.make_state_dir() / _MARKER, msgspec.json.encode(_Marker(head_moves=head_moves)))


def remember(where: PlanLocation) -> None:
    """Have the state folder hold the plan and its brief as they are in the checkout."""
    link(where.plan_file, where.make_state_dir() / LAST_WRITTEN)
    remember_brief(where)


def remember_brief(where: PlanLocation) -> None:
    link(where.brief_file, where.state_dir / _LAST_BRIEF)


def restore_brief(where: PlanLocation) -> None:
    with suppress(OSError):  # there is one in place, or there never was
        os.link(where.state_dir / _LAST_BRIEF, where.brief_file)


def link(path: Path, second_name: Path) -> None:
    with suppress(OSError):  # without links, the branch and the history can still bring the plan back
        if path.exists() and not _is_same(path, second_name):
            second_name.unlink(missing_ok=True)
            os.link(path, second_name)


def _adopt(where: PlanLocation, branch: PlanBranch, tip: str) -> None:
    """Make the branch's plan the live one. The caller holds the lock."""
    write_atomically(where.state_dir / LAST_WRITTEN, branch.read(tip, branch.plan_path))
    if brief := branch.read(tip, branch.brief_path):
        write_atomically(where.state_dir / _LAST_BRIEF, brief)
    branch.mark_merged(tip)
    if where.plan_file.exists():
        mark_on_branch(where)
    else:
        bring_home(where)


@lru_cache(maxsize=4)
def _scratch_copy(content: bytes) -> "tempfile._TemporaryFileWrapper[bytes]":
    file = tempfile.NamedTemporaryFile(prefix="agentpm-", suffix=".json", buffering=0)  # noqa: SIM115 - gone at exit
    file.write(content)
    return file


def _recover(where: PlanLocation, target: Path) -> None:
    """A link never replaces a file, as one that git has just checked out."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if not aside_file(where).exists() and not _has_a_sound_copy(where):
        with suppress(FileNotFoundError):
            (where.state_dir / LAST_WRITTEN).replace(where.state_dir / f"damaged-{where.plan_file.name}")
    try:
        os.link(where.state_dir / LAST_WRITTEN, target)
    except FileExistsError:
        raise
    except OSError:
        branch, aside = PlanBranch(where), aside_file(where)
        if content := aside.read_bytes() if aside.exists() else branch.read(branch.merged(), branch.plan_path):
            write_atomically(target, content)


def _has_a_sound_copy(where: PlanLocation) -> bool:
    """Damage that was done to the file in place was done to its link too. The branch must then stand in."""
    try:
        msgspec.json.decode((where.state_dir / LAST_WRITTEN).read_bytes(), type=msgspec.Raw)
    except (OSError, ValueError):
        return not PlanBranch(where).merged()
    return True


def _was_checked_out(where: PlanLocation, repository: InRepository) -> bool:
    """Tell git's deleting the file, on leaving a commit that tracks it, from a person's or `git clean`'s."""
    if (checkout := repository.checkout) is None:
        return False
    try:
        marker = msgspec.json.decode((where.state_dir / _MARKER).read_bytes(), type=_Marker)
    except (OSError, ValueError):
        marker = _Marker()
    if marker.version > _Marker().version:
        raise ApmError(Code.FORMAT_TOO_NEW, f"A newer AgentPM wrote {where.state_dir / _MARKER}. Upgrade this one.")
    moves = max(_head_moves(where) - marker.head_moves, 0)
    visited = ask_git(checkout.top, "rev-list", "--walk-reflogs", f"-{moves}", "HEAD").split()
    names = "".join(f"{commit}:{repository.path}\n" for commit in visited)
    kinds = git(checkout.top, "cat-file", "--batch-check=%(objecttype)", stdin=os.fsencode(names)) if names else b""
    return b"blob" in kinds.splitlines()


def _head_moves(where: PlanLocation) -> int:
    checkout = where.repository and where.repository.checkout
    return int((checkout and run_git(checkout.top, "rev-list", "--walk-reflogs", "--count", "HEAD")) or 0)


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
