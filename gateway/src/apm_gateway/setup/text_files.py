"""The user's files, which are edited in the encoding and with the line ends that they have."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from apm_errors import ApmError, Code
from apm_text import text_and_encoding
from apm_workspace.files import publish, reporting_write_failure, staged
from apm_workspace.layout import inside

CONFIG_UNREADABLE = "CONFIG_UNREADABLE"

_BARE_LINE_FEED = re.compile(r"(?<!\r)\n")


@dataclass(frozen=True)
class TextFile:
    name: str  # as the project knows it
    path: Path  # with symlinks resolved, so that a write keeps them
    content: bytes | None  # None if there is no such file
    text: str
    encoding: str

    @classmethod
    def read(cls, root: Path, name: str) -> "TextFile":
        path = inside(root, name)
        content = _content_of(path, name)
        return cls(name, path, content, *text_and_encoding(content or b""))

    def refusal(self, cause: str) -> ApmError:
        return _refusal(self.name, cause)

    def edited(self, text: str, added: str) -> "Edit":
        if "\r\n" in self.text and not _BARE_LINE_FEED.search(self.text):
            text = _BARE_LINE_FEED.sub("\r\n", text)
        with suppress(UnicodeEncodeError):
            held, body = self.content or b"", self.text.encode(self.encoding)
            if held.endswith(body):  # what comes before is the byte order mark
                return Edit(self, held.removesuffix(body) + text.encode(self.encoding), added)
        raise self.refusal("its encoding can't be kept. Save it as UTF-8")


@dataclass(frozen=True)
class Edit:
    file: TextFile
    content: bytes
    added: str  # for a preview, which must not show the rest: other servers' keys may be there


def with_paragraph(text: str, paragraph: str) -> str:
    """Add to the end of a text, after one empty line."""
    line_ends = text[len(text.rstrip("\r\n")) :].count("\n")
    return text + "\n" * (max(2 - line_ends, 0) if text.strip() else 0) + paragraph


@contextmanager
def saving(edits: Iterable[Edit]) -> Iterator[None]:
    """Write every file beside its place, and replace them once the block has succeeded."""
    with ExitStack() as stack:
        ready = []
        for edit in edits:
            path = edit.file.path
            with reporting_write_failure(path):
                if not path.parent.exists():
                    path.parent.mkdir(parents=True)
                    stack.callback(_remove_if_empty, path.parent)
                ready.append((stack.enter_context(staged(path, [edit.content], f".{secrets.token_hex(6)}.tmp")), path))
            if _content_of(path, edit.file.name) != edit.file.content:
                raise ApmError(Code.CONFLICT, f"{edit.file.name} has just been changed. Run the command again.")
        yield
        for temporary, path in ready:
            with reporting_write_failure(path):
                publish(temporary, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _content_of(path: Path, name: str) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _refusal(name, str(error.strerror)) from None


def _refusal(name: str, cause: str) -> ApmError:
    return ApmError(CONFIG_UNREADABLE, f"Can't use {name}: {cause}.", file=name)
