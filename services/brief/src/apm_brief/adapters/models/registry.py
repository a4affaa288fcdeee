"""Which model providers there are, and which the environment chooses."""

import asyncio
import os
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

from apm_brief.application.ports import Advisers


class Registration(NamedTuple):
    name: str  # what results call it
    variable: str  # setting this turns it on
    factory: str  # as "module:name", since a server that has no use for it should not wait for its imports

    @property
    def is_configured(self) -> bool:
        return bool(os.environ.get(self.variable, "").strip())


# The first that is configured is the one.
MODELS = [Registration("claude", "ANTHROPIC_API_KEY", "apm_brief.adapters.models.claude:Claude")]
RESEARCHER = Registration("perplexity", "PERPLEXITY_API_KEY", "apm_brief.adapters.models.perplexity:Perplexity")


class ConfiguredAdvisers:
    """Makes the advisers on their first use, so that a bad setting fails the calls that need it, not the server."""

    def __init__(self) -> None:
        self.model = next((known for known in MODELS if known.is_configured), None)
        self.model_variables = [known.variable for known in MODELS]
        self._making = asyncio.Lock()
        self._made: list[Any] = []
        self._advisers = None if self.model or RESEARCHER.is_configured else Advisers(RESEARCHER.variable)

    async def get(self) -> Advisers:
        async with self._making:
            if self._advisers is None:  # this imports pydantic, which would hold up every other call
                self._advisers = await asyncio.to_thread(self._make)
        return self._advisers

    async def close(self) -> None:
        for adviser in filter(None, self._made):
            await adviser.close()

    def _make(self) -> Advisers:
        from apm_brief.adapters.models.settings import Limits

        limits = Limits.read()
        import_module("apm_brief.application.answers")  # here, rather than on the event loop
        model = self.model and resolve_name(self.model.factory)(self.model.name, limits)
        researcher = resolve_name(RESEARCHER.factory)(limits) if RESEARCHER.is_configured else None
        self._made = [model, researcher]
        return Advisers(RESEARCHER.variable, model, researcher, limits.concurrency)
