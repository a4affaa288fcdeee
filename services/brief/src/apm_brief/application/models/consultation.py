"""Asking the model and the researcher within one operation. What they answered is kept, so a repeat pays once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import TypeVar

import msgspec

from apm_brief.application.ports import A, Advisers, Query, Usage
from apm_brief.domain.research import Research
from apm_operations import Run

T = TypeVar("T")
R = TypeVar("R")

Job = Callable[[Run], Awaitable[R]]
"""Work that has passed its checks, and is ready to run as an operation."""


@cache
def _template(name: str) -> Template:
    return Template(files("apm_brief.application.models").joinpath(f"prompts/{name}.md").read_text(encoding="utf-8"))


def prompt(name: str, **values: object) -> str:
    return _template(name).substitute(values).strip()


class Consultation:
    def __init__(self, advisers: Advisers, run: Run, usage: Usage) -> None:
        self._advisers = advisers
        self._run = run
        self.usage = usage

    async def ask(
        self,
        topic: str,
        instructions: str,
        material: str,
        shape: type[A],
        on_text: Callable[[str], Awaitable[None]] | None = None,
    ) -> A:
        """Give the model's answer. `topic` names the checkpoint, and must differ whenever an old answer won't do."""
        assert self._advisers.model
        self.usage.planner = self._advisers.model.name
        if (remembered := self._run.recall(topic)) is not None:
            return shape.model_validate_json(remembered)
        told = f"{prompt('role')}\n\n{instructions}"
        answer = await self._advisers.model.answer(Query(told, material, shape, on_text), self.usage)
        await self._run.remember(topic, answer.model_dump_json(by_alias=True).encode())
        return answer

    async def research(self, topic: str, question: str) -> Research:
        if (remembered := self._run.recall(f"research-{topic}")) is not None:
            return msgspec.json.decode(remembered, type=Research)
        assert self._advisers.researcher
        found = await self._advisers.researcher.research(prompt("research"), question, self.usage)
        await self._run.remember(f"research-{topic}", msgspec.json.encode(found))
        return found

    async def each(self, items: Iterable[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
        """Work on a few items at a time. After a failure, those begun are finished and no more are started."""
        waiting = list(enumerate(items))[::-1]
        results: dict[int, R] = {}

        async def worker() -> None:
            try:
                while waiting:
                    number, item = waiting.pop()
                    results[number] = await work(item)
            finally:
                waiting.clear()

        endings = await asyncio.gather(*(worker() for _ in range(self._advisers.concurrency)), return_exceptions=True)
        for ending in filter(None, endings):
            raise ending
        return [results[number] for number in sorted(results)]


def in_batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
