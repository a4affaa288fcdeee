"""The user's project on disk. Services may be unable to see it, so documents are read and saved here."""

import asyncio
import hashlib
import os
import platform
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import ClassVar, NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.task.v1.work_service_pb2 import Checkout
from apm_errors import ApmError, Code, Notice, invalid
from apm_gateway.toolkit.naming import name_of
from apm_gateway.toolkit.params import text
from apm_gateway.toolkit.saving import save_once
from apm_text import shorten
from apm_workspace import git
from apm_workspace.data_folder import ON_A_SERVER
from apm_workspace.files import reporting_write_failure
from apm_workspace.git import find_checkout, run_git
from apm_workspace.layout import ARTIFACTS, BRIEF_NAME, DEFAULT_PLAN, inside, locate, real_path

PROJECT_ROOT = text("projectRoot", "Absolute project path")
FILE = text("file", "Another plan file")

_NOT_PATHS = ("postgresql:", ON_A_SERVER)
_REVISION = re.compile(r"\w[\w./~^-]*")  # an agent wrote it, and it must not become an option


class Project(Struct, frozen=True):
    """The project of a caller on this machine. `RemoteProject` is that of one over HTTP."""

    root: Path
    is_remote: ClassVar[bool] = False

    @classmethod
    def at(cls, given: str | None) -> "Project":
        spelling = (given or os.environ.get("PROJECT_ROOT", "")).strip()
        if not spelling:
            raise ApmError(Code.INVALID_ARGUMENT, "Give projectRoot, the project's absolute path, or set PROJECT_ROOT.")
        root = local_path(spelling)
        if not root.is_absolute():
            raise invalid(PROJECT_ROOT.name, f"must be an absolute path, not {spelling!r}.")
        if not os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises on a long name
            raise invalid(PROJECT_ROOT.name, f"{root} is not a folder. Check it, or create it first.")
        return cls(real_path(root))

    @property
    def label(self) -> str:
        """What replies give as projectRoot."""
        return str(self.root)

    def plan_ref(self, file: str | None = None) -> PlanRef:
        name = name_of(self.root)
        file = plan_named(file or "", name)
        if not file or self.root / file == locate(self.root).plan_file:  # a reply's tasksPath may be passed back
            return PlanRef(project=name, root=str(self.root))
        plan = inside(self.root, file).relative_to(self.root).as_posix()
        if plan == ".":
            message = f"file is the project's folder. Leave it out for {DEFAULT_PLAN}, or name another plan's file."
            raise ApmError(Code.INVALID_ARGUMENT, message, argument=FILE.name)
        return PlanRef(project=name, root=str(self.root), plan="" if plan == DEFAULT_PLAN else plan)

    def output_path(self, path: str) -> Path:
        """Resolve where to save something. Under apm-artifacts/ means beside the plan, which worktrees share."""
        first, *rest = PurePosixPath(path).parts or ("",)
        if first == ARTIFACTS and ".." not in rest:
            return inside(locate(self.root).artifacts_dir, "/".join(rest))
        return inside(self.root, path)

    def brief_path(self, plan: str) -> Path:
        """Give where the brief is saved, which is beside its plan."""
        return self.output_path(str(PurePosixPath(plan or DEFAULT_PLAN).with_name(BRIEF_NAME)))

    def document_path(self, name: str, plan: PlanRef) -> Path:
        """Say where a service's document would be saved, or why it can't be, before the work changes the plan."""
        target = self.output_path(name)
        with reporting_write_failure(target):
            is_folder = target.is_dir()
            if not (nearest := next(parent for parent in target.parents if parent.exists())).is_dir():
                raise NotADirectoryError(f"{nearest} is not a folder")
        if is_folder or target in (locate(self.root, each).plan_file for each in ("", plan.plan)):
            what = "a folder" if is_folder else "the plan"
            raise ApmError(Code.INVALID_ARGUMENT, f"{target} is {what}. Give the path of a file to save to.")
        return target

    def save_document(self, document: Document, made: datetime, plan: PlanRef) -> list[Notice]:
        return save_once(self.root, self.document_path(document.name, plan), document.content, made)

    def input_path(self, path: str) -> Path:
        """Resolve a document to read, which may be outside the project."""
        return Path(os.path.realpath(self.root / local_path(path)))

    def read(self, path: str, *, most_bytes: int) -> Document:
        file = self.read_file(path, most_bytes=most_bytes)
        return Document(name=file.name, content=file.content)

    def read_file(self, path: str, *, most_bytes: int) -> "Attachment":
        """For large files: a message copies its content whenever that is set or got."""
        source = self.input_path(path)
        if not os.path.isfile(source):  # noqa: PTH113 - Path.is_file raises on a long name
            raise ApmError(Code.FILE_NOT_FOUND, f"There is no file at {source}. Check the path.")
        try:
            with source.open("rb") as file:
                content = file.read(most_bytes + 1) if os.fstat(file.fileno()).st_size <= most_bytes else None
        except OSError as error:
            raise ApmError(Code.FILE_NOT_FOUND, f"Can't read {source}: {error.strerror}.") from error
        if content is None or len(content) > most_bytes:
            raise ApmError(Code.LIMIT_EXCEEDED, f"{source} is over the limit of {most_bytes >> 20} MB. Split it.")
        name = source.relative_to(self.root) if source.is_relative_to(self.root) else source
        return Attachment(name.as_posix(), content)

    def work_tree(self) -> git.Checkout | None:
        """Give the checkout that the caller works in, which need not be the one that has the plan."""
        found, inherited = find_checkout(self.root), os.environ.get("PROJECT_ROOT", "").strip()
        if found and not found.is_linked and inherited and real_path(local_path(inherited)) == self.root:
            with suppress(OSError, ApmError):  # that variable still names the main checkout in every worktree
                here = find_checkout(Path.cwd())
                if here and here.common_dir == found.common_dir and found.setting("agentpm.plan") != "worktree":
                    return here
        return found

    async def checkout(self) -> Checkout | None:
        if (found := self.work_tree()) is None:
            return None
        commit, branch = await asyncio.to_thread(found.head)
        return Checkout(
            id=checkout_id(found), commit=commit, branch=branch, linked=found.is_linked, last_made=found.last_made()
        )

    async def commit_hash(self, commit: str) -> str:
        """A name such as HEAD means another commit in another checkout."""
        if re.fullmatch("[0-9a-f]*", commit) or not _REVISION.fullmatch(commit):
            return commit
        found = await asyncio.to_thread(run_git, self.root, "rev-parse", "--verify", f"{commit}^{{commit}}")
        return found.strip() if found else commit

    async def sketch(self, seconds: float) -> str:
        """Describe the repository for a model, or raise TimeoutError."""
        from apm_gateway.toolkit.sketch import sketch

        return await asyncio.wait_for(asyncio.to_thread(sketch, self.root, seconds), seconds)


def checkout_id(checkout: git.Checkout) -> str:
    return hashlib.sha256(os.fsencode(f"{platform.node()}:{checkout.git_dir}")).hexdigest()[:16]


class Attachment(NamedTuple):
    name: str
    content: bytes
    media_type: str = ""  # empty for text, whose name tells its kind


def plan_named(file: str, project: str) -> str:
    """Take the tasksPath of a plan on a server, which agents pass back as file, to mean that plan."""
    if not file.startswith(_NOT_PATHS):
        return file
    owner, _, plan = file.partition(":")[2].partition("#")
    if owner != project:
        message = f"{shorten(file, 200)} is not a plan of this project. Leave file out, or work in that project."
        raise ApmError(Code.INVALID_ARGUMENT, message, argument=FILE.name)
    return plan


def local_path(spelling: str) -> Path:
    """Read a path as editors send it: plain, as a file: URL, percent-encoded, or as /c:/folder."""
    path = re.sub(r"^file:(//(localhost)?)?", "", spelling, flags=re.IGNORECASE)
    if "%" in path and not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a long name
        path = unquote(path)
    if "\0" in path:
        raise ApmError(Code.INVALID_ARGUMENT, f"{spelling!r} is not a usable path. Give another.")
    return Path(re.sub(r"^/(?=[a-zA-Z]:)", "", path) if os.name == "nt" else path)
