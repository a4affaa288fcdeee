"""Every action, by the name that remedies, the CLI and the board know it by."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import apm_gateway.tools

if TYPE_CHECKING:
    from apm_gateway.toolkit.tool import Action, Tool

ACTIONS: dict[str, "Action"] = {}
"""Those of the modules that have been imported."""
VERBS: dict[str, "Action"] = {}


@cache
def all_actions() -> dict[str, "Action"]:
    """Import the modules of `apm_gateway.tools`, which register their actions."""
    names = [found.name for found in pkgutil.walk_packages(apm_gateway.tools.__path__, "apm_gateway.tools.")]
    for name in sorted(names, key=lambda name: (name.count("."), name)):  # so a tool lists its everyday actions first
        import_module(name)
    return ACTIONS


def action_named(name: str) -> "Action":
    return ACTIONS.get(name) or all_actions()[name]


@cache
def all_tools() -> dict[str, "Tool"]:
    return dict(sorted({action.tool.name: action.tool for action in all_actions().values()}.items()))
