"""What the planners that run the person's own coding client share: a process in an empty folder, and its events."""

import asyncio
import json
import os
import re
import signal
import sys
import tempfile
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from apm_brief.adapters.models.provider import Provider, TokenCount
from apm_brief.adapters.models.registry import find_program
from apm_brief.adapters.models.settings import Endpoint, Limits
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code, invalid
from apm_text import shorten_line, storable
from apm_workspace.checks import environment_without_keys

E = TypeVar("E", bound=msgspec.Struct)

_LONGEST_LINE = 32 << 20
_MODEL_NAME = re.compile(r"\w[\w.:/@\[\]-]*", re.ASCII)


class Spent(msgspec.Struct, frozen=True):
    input_tokens: TokenCount = None
    cache_read_input_tokens: TokenCount = None
    cache_creation_input_tokens: TokenCount = None
    output_tokens: TokenCount = None


class CodingClient(Provider):
    program: str
    usual_concurrency = 3  # each is a process of hundreds of megabytes

    def __init__(self, name: str, limits: Limits) -> None:
        super().__init__(name, limits)
        if not (path := find_program(self.program)):
            message = f"The planner {name} needs `{self.program}` on the server's PATH. Install it, or choose another."
            raise ApmError(Code.NOT_CONFIGURED, message)
        self._path = path
        settings = Endpoint.read()
        self._model = "" if settings.model_base_url else settings.model  # or it is a model of that server

    @abstractmethod
    async def converse(self, query: Query[A], usage: Usage, folder: Path, options: Sequence[str]) -> str:
        """Run the client in the folder, which is ours to write in, and give its answer."""

    def environment(self) -> dict[str, str]:
        return environment_without_keys()

    async def complete(self, query: Query[A], usage: Usage) -> str:
        usage.model = usage.model or self._model
        if usage.model and not _MODEL_NAME.fullmatch(usage.model):  # an agent may have given it
            raise invalid("model", "is not the name of a model.")
        # Not the project's folder, whose settings, hooks and instructions may have come with a clone.
        with tempfile.TemporaryDirectory(prefix="agentpm-", ignore_cleanup_errors=True) as folder:
            return await self.converse(query, usage, Path(folder), [f"--model={usage.model}"] if usage.model else [])

    async def run(
        self, arguments: Sequence[str], folder: Path, prompt: str, on_line: Callable[[bytes], Awaitable[None]]
    ) -> str:
        """Give the end of its standard error. If this is cancelled, it ends with its children."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(prompt.encode())
            given.seek(0)
            try:
                process = await asyncio.create_subprocess_exec(
                    self._path,
                    *arguments,
                    cwd=folder,
                    env=self.environment(),
                    stdin=given,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,
                    limit=_LONGEST_LINE,
                )
            except OSError as error:
                raise self.failure(f"{self._path} can't be started: {error.strerror}") from None
            try:
                assert process.stdout
                async for line in process.stdout:
                    await on_line(line)
                await process.wait()
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
            errors.seek(0)
            return errors.read()[-600:].decode(errors="replace")

    def failure(self, said: str) -> ApmError:
        message = f"{self.title} failed ({_in_brief(said)}). Check that `{self.program}` works here, and is up to date."
        return ApmError(Code.MODEL_FAILED, message, reason="CLIENT_FAILED")

    def signed_out(self, said: str, command: str) -> ApmError:
        message = f"{self.title} is not signed in ({_in_brief(said)}). Run `{command}`."
        return ApmError(Code.MODEL_FAILED, message, reason="SIGNED_OUT", affectsEveryCall=True)

    def used_up(self, said: str) -> ApmError:
        message = f"{self.title} has reached its usage limit ({_in_brief(said)}). Wait, or choose another planner."
        return ApmError(Code.RATE_LIMITED, message, reason="USAGE_LIMIT", affectsEveryCall=True)


def event_in(line: bytes, kind: type[E]) -> E:
    """A line that is no event of this shape, such as a notice of an update, gives an empty one."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(storable(json.dumps(json.loads(line), ensure_ascii=False)), type=kind)
    return kind()


def _in_brief(said: str) -> str:
    return shorten_line(said, 400).rstrip(".") or "it said nothing"
