"""The model and the researcher, each loaded on its first use: the SDK takes seconds to import."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from apm_brief.application.ports import A, Account, Advisers
from apm_brief.domain.research import Research

if TYPE_CHECKING:
    from apm_brief.adapters.settings import Settings


class _OnDemand:
    def __init__(self, module: str, name: str, settings: "Settings") -> None:
        self._make = lambda: getattr(import_module(f"apm_brief.adapters.{module}"), name)(settings)
        self._loading = asyncio.Lock()
        self._client: Any = None

    async def _loaded(self) -> Any:
        async with self._loading:
            if self._client is None:
                self._client = await asyncio.to_thread(self._make)
        return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()


class _Model(_OnDemand):
    async def answer(
        self,
        instructions: str,
        material: str,
        shape: type[A],
        account: Account,
        on_text: Callable[[str], Awaitable[None]] | None = None,
    ) -> A:
        answer: A = await (await self._loaded()).answer(instructions, material, shape, account, on_text)
        return answer


class _Researcher(_OnDemand):
    async def research(self, instructions: str, question: str, account: Account) -> Research:
        found: Research = await (await self._loaded()).research(instructions, question, account)
        return found


class ConfiguredAdvisers:
    """The advisers that the environment has keys for. A bad setting fails the calls that need it, not the server."""

    def __init__(self) -> None:
        self.has_model, self._has_research = (
            bool(os.environ.get(f"{name}_API_KEY", "").strip()) for name in ("ANTHROPIC", "PERPLEXITY")
        )
        self._configuring = asyncio.Lock()
        self._advisers = None if self.has_model or self._has_research else Advisers()

    async def get(self) -> Advisers:
        async with self._configuring:
            if self._advisers is None:  # this imports pydantic, which would hold up every other call
                self._advisers = await asyncio.to_thread(self._configure)
        return self._advisers

    async def close(self) -> None:
        for adviser in (self._advisers.model, self._advisers.researcher) if self._advisers else ():
            if isinstance(adviser, _OnDemand):
                await adviser.close()

    def _configure(self) -> Advisers:
        from apm_brief.adapters.settings import read_settings

        settings = read_settings()
        if self.has_model:  # here, off the event loop, rather than in the use case that first needs them
            import_module("apm_brief.application.answers")
        return Advisers(
            _Model("claude", "Claude", settings) if self.has_model else None,
            _Researcher("perplexity", "Perplexity", settings) if self._has_research else None,
            settings.apm_model_concurrency,
        )
