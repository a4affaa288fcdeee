"""The list of verbs, which `just generate` writes, so that `--help` imports no verb and a verb imports no other."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from apm_gateway.toolkit.tool import Action

INDEX = Path(__file__).parent.with_name("verbs.tsv")


class Entry(NamedTuple):
    name: str
    section: str
    module: str
    summary: str


@cache
def read_index() -> dict[str, Entry]:
    entries = (Entry(*line.split("\t")) for line in INDEX.read_text("utf-8").splitlines())
    return {entry.name: entry for entry in entries}


@cache
def verb_action(name: str) -> "Action | None":
    """Give None for a verb that calls no service, which is a plain Typer command in its module's `commands`."""
    if hasattr(import_module(read_index()[name].module), "commands"):
        return None
    from apm_gateway.toolkit.catalog import VERBS

    return VERBS[name]
