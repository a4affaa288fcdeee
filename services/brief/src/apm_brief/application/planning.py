"""What a use case works with during one call. Answers are kept with its operation, so a repeat pays once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from string import Template
from typing import TypeVar

import msgspec

from apm_brief.application.ports import A, Advisers, Interviews, OnText, Plans, Query, Usage, Writing
from apm_brief.domain.plans.briefing import Surroundings, sections
from apm_brief.domain.plans.plan import Plan, PlanKey
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, again
from apm_operations import Run

T = TypeVar("T")
R = TypeVar("R")

Job = Callable[[], Awaitable[R]]
"""Work that has passed its checks, and is ready to run as an operation."""


@cache
def _template(name: str) -> Template:
    return Template(files("apm_brief.application").joinpath(f"prompts/{name}.md").read_text(encoding="utf-8"))


def prompt(name: str, **values: object) -> str:
    return _template(name).substitute(values).strip()


@dataclass
class Planning:
    plans: Plans
    interviews: Interviews
    advisers: Advisers
    key: PlanKey
    surroundings: Surroundings
    writing: Writing
    usage: Usage
    run: Run = field(init=False)  # there is none until the checks have passed and the job runs

    async def read(self, task_id: str = "", *, missing_ok: bool = False) -> Plan:
        """Give the plan or, of a large one, the part around a task."""
        plans, key = self.plans, self.key
        reading = plans.read_around(key, task_id) if task_id else plans.read(key, missing_ok=missing_ok)
        return self._heeded(await reading)

    async def read_open(self) -> Plan:
        return self._heeded(await self.plans.read_open(self.key))

    def _heeded(self, plan: Plan) -> Plan:
        self.usage.plan_location = plan.location or self.usage.plan_location
        self.usage.heed(plan.notices)
        return plan

    def require_researcher(self, asked_by: str = "research") -> None:
        if self.advisers.researcher is None:
            variable, without = self.advisers.research_variable, again("do without it", **{asked_by: None})
            message = f"Research needs {variable} in the server's environment."
            raise ApmError(Code.NOT_CONFIGURED, message, without, variable=variable)

    def material(self, research: Research | None = None, **parts: str) -> str:
        """Give a model these parts, after what is known of the project. A `brief` takes the saved one's place."""
        known = {"brief": self.surroundings.brief, "repository": self.surroundings.repository}
        return sections(**known | {"research": research.as_text() if research else ""} | parts)

    async def ask(self, topic: str, instructions: str, material: str, shape: type[A], on_text: OnText = None) -> A:
        """Give the model's answer. `topic` names the checkpoint, and must differ whenever an old answer won't do."""
        assert self.advisers.model
        self.usage.planner = self.advisers.model.name
        if (remembered := self.run.recall(topic)) is not None:
            return shape.model_validate_json(remembered)
        told = f"{prompt('role')}\n\n{instructions}"
        answer = await self.advisers.model.answer(Query(told, material, shape, on_text), self.usage)
        await self.run.remember(topic, answer.model_dump_json(by_alias=True).encode())
        return answer

    async def research(self, topic: str, question: str) -> Research:
        if (remembered := self.run.recall(f"research-{topic}")) is not None:
            return msgspec.json.decode(remembered, type=Research)
        assert self.advisers.researcher
        found = await self.advisers.researcher.research(prompt("research"), question, self.usage)
        await self.run.remember(f"research-{topic}", msgspec.json.encode(found))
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

        endings = await asyncio.gather(*(worker() for _ in range(self.advisers.concurrency)), return_exceptions=True)
        for ending in filter(None, endings):
            raise ending
        return [results[number] for number in sorted(results)]


def in_batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
