"""The coding clients that the runner knows by name."""

from collections.abc import Callable, Mapping

from apm_runner.application.agents import Client

CLIENTS: Mapping[str, Callable[[], Client]] = {}
