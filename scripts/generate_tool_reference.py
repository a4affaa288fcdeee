"""Write docs/tools.md, the index of verbs, and each tool's schema to tests/snapshots, where review sees changes."""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

from typer.main import get_group

from apm_gateway.cli import commands
from apm_gateway.cli.runtime.index import INDEX, Entry
from apm_gateway.mcp.server import describe
from apm_gateway.toolkit.catalog import VERBS, all_tools
from apm_gateway.toolkit.tool import Params, Tool
from apm_gateway.toolkit.verb import Section
from apm_text import escape_inline
from scripts.generated import ROOT, write_or_check

SNAPSHOTS = ROOT / "tests/snapshots"
MANUAL = ROOT / "docs/tools.md"
MARKER = "<!-- `just generate` writes the rest from the schemas. -->"


def generate() -> dict[Path, str]:
    described = (describe(tool).model_dump(by_alias=True, exclude_none=True) for tool in all_tools().values())
    snapshots = {SNAPSHOTS / f"{tool['name']}.json": json.dumps(tool, indent=2) + "\n" for tool in described}
    introduction = MANUAL.read_text("utf-8").partition(MARKER)[0]
    manual = "\n\n".join([introduction + MARKER, *map(section, all_tools().values())]) + "\n"
    return snapshots | {MANUAL: manual, INDEX: verb_index()}


def verb_index() -> str:
    """Keep the order that the lines have, which is that of `--help`. A new verb comes last in its section."""
    entries = []
    for found in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        if app := getattr(import_module(found.name), "commands", None):
            for name, each in get_group(app).commands.items():
                entries.append(Entry(name, vars(each)["rich_help_panel"], found.name, first_lines(each.help)))
    all_tools()
    for name, action in VERBS.items():
        assert action.verb
        entries.append(Entry(name, action.verb.section, action.handler.__module__, first_lines(action.handler.__doc__)))
    order = [line.partition("\t")[0] for line in INDEX.read_text("utf-8").splitlines()] + [
        each.name for each in entries
    ]
    entries.sort(key=lambda entry: (list(Section).index(Section(entry.section)), order.index(entry.name)))
    return "".join("\t".join(entry) + "\n" for entry in entries)


def first_lines(description: str | None) -> str:
    return " ".join((description or "").partition("\n\n")[0].split())


def section(tool: Tool) -> str:
    lines = [f"## `{tool.name}`", "", tool.summary, ""]
    if actions := [action for action in tool.actions.values() if action.name]:
        lines += ["| Action | Required | Optional | |", "|---|---|---|---|"]
        lines += [
            f"| `{each.name}` | {names(each.required)} | {names(each.optional)} | {each.summary} |" for each in actions
        ]
        lines.append("")
    schema = tool.input_schema()
    lines += ["| Argument | Type | |", "|---|---|---|"]
    for name, argument in schema["properties"].items():
        kind = ", ".join(argument.get("enum", [argument["type"]]))
        required = ", required" if name in schema.get("required", ()) else ""
        if name != "action":
            lines.append(f"| `{name}` | {kind}{required} | {escape_inline(argument.get('description', ''))} |")
    return "\n".join(lines)


def names(params: Params) -> str:
    return ", ".join(f"`{param.name}`" for param in params)


if __name__ == "__main__":
    write_or_check(__doc__, generate, SNAPSHOTS.glob("*.json"))
