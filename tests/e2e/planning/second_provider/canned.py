"""A provider whose model is a folder of answers, used in the order of their names."""

from pathlib import Path

from apm_brief.adapters.models.provider import Provider
from apm_brief.adapters.models.settings import Settings


class _Settings(Settings, env_prefix="CANNED_"):
    folder: Path


class Canned(Provider):
    def __init__(self, name, limits):
        super().__init__(name, limits)
        self._answers = [path.read_text() for path in sorted(_Settings.read().folder.iterdir())]

    async def complete(self, query, usage):
        usage.model = "tin-1"
        usage.output_tokens += 5
        return self._answers.pop(0)
