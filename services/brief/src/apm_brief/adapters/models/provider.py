"""What all model providers share: the retries, the time limit, and reading a text as the answer that was asked for."""

import asyncio
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

from msgspec import Meta
from pydantic import ValidationError

from apm_brief.adapters.models.retrying import BadAnswerError, retried
from apm_brief.adapters.models.settings import Limits
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code
from apm_text import shorten

TokenCount = Annotated[int, Meta(ge=0, lt=2**32)] | None

_CHARACTERS_BETWEEN_REPORTS = 200
_HEAD_START_SECONDS = 2  # a refusal comes sooner, and an answer much later
_TRUSTED_SECONDS = 60  # after an answer


class Transcript:
    """Gathers an answer as it is written, and tells the caller how far it is."""

    def __init__(self, query: Query[Any]) -> None:
        self.text = ""
        self._on_text, self._reported = query.on_text, 0

    async def add(self, more: str) -> None:
        self.text += more
        if self._on_text and len(self.text) - self._reported >= _CHARACTERS_BETWEEN_REPORTS:
            self._reported = len(self.text)
            await self._on_text(self.text)


class Provider(ABC):
    """A subclass reads its settings in `__init__`, which runs off the event loop, and writes `complete`."""

    title = "The model"  # at the start of a message
    usual_concurrency = 10

    def __init__(self, name: str, limits: Limits) -> None:
        self.name = name
        self.limits = limits
        self._trusted_until = 0.0
        self._first_calls: dict[int, asyncio.Future[ApmError | None]] = {}  # by the identity of their work's usage

    @abstractmethod
    async def complete(self, query: Query[A], usage: Usage) -> str:
        """Ask once, add what it cost to `usage`, and give the text. A TransientError has it asked again."""

    async def open(self) -> None:  # noqa: B027
        """Do any slow set-up. It is awaited before each query, outside the time limit."""

    async def close(self) -> None:  # noqa: B027
        """Let go of whatever `open` took."""

    async def answer(self, query: Query[A], usage: Usage) -> A:
        async def attempt() -> A:
            return read_answer(await self.complete(query, usage), query.shape, usage)

        await self.open()
        async with self._after_the_first_call(usage):
            return await retried(self.title, attempt, self.limits.timeout_seconds)

    @asynccontextmanager
    async def _after_the_first_call(self, usage: Usage) -> AsyncIterator[None]:
        """Give one call a head start, so that a spend cap or a bad key is met once and not by a whole wave."""
        ending: asyncio.Future[ApmError | None] = asyncio.get_running_loop().create_future()
        first = self._first_calls.setdefault(id(usage), ending)
        if first is not ending and time.monotonic() > self._trusted_until:
            await asyncio.wait([first], timeout=_HEAD_START_SECONDS)
            if first.done() and (error := first.result()):
                raise error
        hopeless = None
        try:
            yield
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        except ApmError as error:
            if error.details.get("affectsEveryCall"):
                hopeless, self._trusted_until = error, 0
            raise
        finally:
            if first is ending:
                self._first_calls.pop(id(usage)).set_result(hopeless)


def read_answer(text: str, shape: type[A], usage: Usage) -> A:
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
    # Gateways that ignore the schema let a model put words or a fence around its JSON. Its first key shows where it is.
    keys = "|".join(field.alias or name for name, field in shape.model_fields.items())
    if fault["type"] == "json_invalid" and (key := re.search(rf'"({keys})"\s*:', text)):
        start = text.rfind("{", 0, key.start())
        with suppress(ValueError, RecursionError):
            if (end := json.JSONDecoder().raw_decode(text, start)[1]) > key.end():
                answer = shape.model_validate_json(text[start:end])
                usage.warn("ANSWER_UNWRAPPED", "The model put text around its JSON, which was left out.")
                return answer
    where = ".".join(map(str, fault["loc"])) or "the answer"
    message = f"The model's answer is not in the shape asked for ({where}: {shorten(fault['msg'], 200)})."
    raise BadAnswerError(Code.MODEL_FAILED, message, reason="BAD_ANSWER")
