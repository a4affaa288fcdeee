"""Keeps a plan in memory in step with its file."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import compress, count
from operator import is_not
from pathlib import Path
from typing import NamedTuple

from apm_errors import ApmError, Code
from apm_task.adapters.plan_format.document import PlanDocument, fragment_of, plan_parts, read_plan
from apm_task.adapters.plan_format.json_text import unreadable
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.limits import check_plan_size
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Header, Task
from apm_workspace.files import drafted, publish, write_atomically

_CLOCK_TICK_NS = 20_000_000  # two saves this close together may get the same modification time
_MOST_BACKUPS = 20
_LARGE_FILE_BYTES = 500_000
_CLEANER = ThreadPoolExecutor(1, thread_name_prefix="old-plans")


class Stamp(NamedTuple):
    """Tells one version of the file from another without reading it."""

    signature: str = ""  # survives a rename; empty if there is no file
    changed_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_ctime_ns)


class Draft(NamedTuple):
    """The plan's next version, written beside it but not yet synced."""

    sync: Callable[[], None]
    signature: str
    size: int


class PlanFile:
    def __init__(self, path: Path, second_name: Path) -> None:
        self.path = path
        self._second_name = second_name  # a hard link, which costs nothing and outlives `git clean`
        self._outdated_name = second_name.with_suffix(".outdated")
        self._draft_path = path.with_name(f".{path.name}.tmp")
        self.plan = Plan()
        self.stamp = Stamp()
        self._newline = b"\n"
        self._fragments: dict[str, tuple[Task, bytes]] = {}  # by uid, in the form that we write
        self._in_order: tuple[list[Task], list[bytes]] = [], []  # as last put together
        self._outside: PlanDocument | None = None  # as last read, if someone else wrote it
        self._unsettled: bytes | None = None  # the digest of a file that was read too soon to trust its stamp

    @property
    def is_ours(self) -> bool:
        return bool(self.stamp.signature) and self._outside is None

    def is_current(self) -> bool:
        stamp = self.stamp_on_disk()
        if stamp != self.stamp:
            return False
        if self._unsettled is not None:
            settled = time.time_ns() - stamp.changed_ns > _CLOCK_TICK_NS
            if hashlib.sha1(self.read()[1]).digest() != self._unsettled:
                return False
            self._unsettled = None if settled else self._unsettled
        return True

    def read(self) -> tuple[Stamp, bytes]:
        try:
            with self.path.open("rb") as file:
                status = os.fstat(file.fileno())
                check_plan_size(status.st_size)
                return Stamp.of(status), file.read()
        except (FileNotFoundError, NotADirectoryError):
            return Stamp(), b""
        except OSError as error:
            raise unreadable(str(self.path), str(error.strerror).lower()) from error

    def load(self, stamp: Stamp, data: bytes, *, written_by_us: bool) -> Sequence[Edit]:
        """Make the plan what the file says, and give the edits that this took."""
        known = {fragment: task for task, fragment in self._fragments.values()}
        document = self._document(data, known, is_ours=written_by_us) if stamp.signature else PlanDocument()
        self.plan.header, self.plan.counters = document.header, document.counters
        self.plan.replace_tasks(document.tasks)
        edits = self.plan.delta().edits
        self.plan.accept()
        self._fragments = {
            task.uid: (task, fragment)
            for task, fragment in zip(document.tasks, document.fragments, strict=True)
            if written_by_us or known.get(fragment) is task
        }
        self._in_order = [], []
        self.stamp, self._newline = stamp, document.newline
        is_outside = bool(stamp.signature) and not written_by_us
        self._outside = document._replace(fragments=()) if is_outside else None
        too_soon = is_outside and time.time_ns() - stamp.changed_ns < 2 * _CLOCK_TICK_NS + 5 * len(data)
        self._unsettled = hashlib.sha1(data).digest() if too_soon else None
        return edits

    def loss_of_whole_file(self) -> Delta | None:
        """If the file has gone, give its going as a change."""
        if self.stamp.signature:
            return None
        try:
            last = read_plan(self._second_name.read_bytes(), str(self._second_name))
        except (OSError, ApmError):
            return None
        edits = tuple(Edit(task, None, position) for position, task in enumerate(last.tasks))
        return Delta(edits, (last.header, Header()) if last.header != Header() else None)

    def keep_outside_edit(self, is_live: Callable[[], bool]) -> None:
        """An editor may save by renaming, which leaves the second name on the version before."""
        with suppress(OSError):
            if self._outside is None or self.path.samefile(self._second_name):
                return
            if is_live() and self.is_current():
                link = self._staged_link(self.path, ".read")
                if Stamp.of(link.stat()).signature == self.stamp.signature:
                    self._make_second_name(link, 0)
                if (stamp := self.stamp_on_disk()).signature == self.stamp.signature:
                    self.stamp = stamp

    def keep_copy_if_in_another_form(self, folder: Path) -> None:
        if (found := self._outside) is None:
            return
        data = self.read()[1]
        if data != b"".join(plan_parts(self._fragments_of(found.tasks), found.header, found.counters, self._newline)):
            moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            write_atomically(folder / f"{moment}-{hashlib.sha1(data).hexdigest()[:8]}.json", data)
            # The first is the user's original, so it is never pushed out.
            for outdated in sorted(folder.glob("*.json"))[1 : -_MOST_BACKUPS + 1]:
                outdated.unlink()

    @contextmanager
    def next_version(self) -> Iterator[Draft]:
        """Write the next version beside the file. The block may do other work before it syncs and publishes that."""
        plan = self.plan
        parts = plan_parts(self._fragments_of(plan.tasks), plan.header, plan.counters, self._newline)
        if not self.stamp.signature:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(self.path, parts, self._draft_path) as sync:
            # The kernel's own clock is coarse. With an exact time, any later write changes the stamp.
            os.utime(self._draft_path, ns=(time.time_ns(),) * 2)
            status = self._draft_path.stat()
            check_plan_size(status.st_size)
            yield Draft(sync, Stamp.of(status).signature, status.st_size)

    def replace_with(self, draft: Draft) -> bool:
        """Refuse, if someone else has changed the file since it was read. The draft must have been synced."""
        if not self.is_current():
            return False
        link = self._staged_link(self._draft_path, ".written")  # first, as git may replace the file once it is in place
        publish(self._draft_path, self.path)
        self._make_second_name(link, draft.size)
        stamp = self.stamp_on_disk()
        self.stamp = stamp if stamp.signature == draft.signature else Stamp(draft.signature)
        self._outside = self._unsettled = None
        if len(self._fragments) > len(self.plan.tasks):
            self._fragments = {task.uid: self._fragments[task.uid] for task in self.plan.tasks}
        return True

    def _staged_link(self, path: Path, suffix: str) -> Path:
        link = self._second_name.with_suffix(suffix)
        with suppress(OSError):  # without links, what the history holds can still be brought back
            link.unlink(missing_ok=True)
            os.link(path, link)
        return link

    def _make_second_name(self, link: Path, size: int) -> None:
        with suppress(OSError, RuntimeError):  # there is none yet, or the process is ending
            if size < _LARGE_FILE_BYTES:
                self._second_name.unlink()
            else:  # freeing it takes a third as long as writing it did, and nobody need wait for that
                _CLEANER.submit(self._second_name.replace(self._outdated_name).unlink, missing_ok=True)
        with suppress(OSError):
            link.replace(self._second_name)

    def _document(self, data: bytes, known: Mapping[bytes, Task], *, is_ours: bool) -> PlanDocument:
        try:
            return read_plan(data, str(self.path), known, is_ours=is_ours)
        except ApmError as error:
            if error.code != Code.PLAN_UNREADABLE:
                raise
            message = f"{error.message} Or move it away, to be offered the last version that AgentPM knows."
            raise ApmError(error.code, message, *error.remedies, **error.details) from None

    def _fragments_of(self, tasks: Iterable[Task]) -> list[bytes]:
        """Most tasks stand where they stood last time, and finding those that don't takes no loop in Python."""
        (earlier, fragments), tasks = self._in_order, list(tasks)
        fragments = fragments[: len(tasks)]
        for position in compress(count(), map(is_not, tasks, earlier)):
            fragments[position] = self._fragment_of(tasks[position])
        fragments += map(self._fragment_of, tasks[len(earlier) :])
        self._in_order = tasks, fragments
        return fragments

    def _fragment_of(self, task: Task) -> bytes:
        if (found := self._fragments.get(task.uid)) and found[0] is task:
            return found[1]
        self._fragments[task.uid] = (task, fragment := fragment_of(task))
        return fragment

    def stamp_on_disk(self) -> Stamp:
        try:
            return Stamp.of(self.path.stat())
        except (FileNotFoundError, NotADirectoryError):
            return Stamp()
        except OSError as error:
            raise unreadable(str(self.path), str(error.strerror).lower()) from error
