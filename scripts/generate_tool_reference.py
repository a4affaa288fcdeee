"""Write docs/tools.md, and each tool's schema to tests/snapshots, where a change of the API shows up in review.

With --check, only say whether the files are current.
"""

import argparse
import json
import sys
from pathlib import Path

from apm_gateway.dispatch import all_tools
from apm_gateway.mcp.server import describe
from apm_gateway.toolkit.tool import Params, Tool
from apm_text import escape_inline

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOTS = ROOT / "tests/snapshots"
MANUAL = ROOT / "docs/tools.md"
MARKER = "<!-- `just generate` writes the rest from the schemas. -->"


def generate() -> dict[Path, str]:
    described = (describe(tool).model_dump(by_alias=True, exclude_none=True) for tool in all_tools().values())
    snapshots = {SNAPSHOTS / f"{tool['name']}.json": json.dumps(tool, indent=2) + "\n" for tool in described}
    introduction = MANUAL.read_text("utf-8").partition(MARKER)[0]
    return snapshots | {MANUAL: "\n\n".join([introduction + MARKER, *map(section, all_tools().values())]) + "\n"}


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    wanted = generate()
    outdated = [path for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text]
    orphans = [path for path in SNAPSHOTS.glob("*.json") if path not in wanted]
    if check and (outdated or orphans):
        sys.exit("Run `just generate`. Out of date: " + ", ".join(path.name for path in outdated + orphans))
    for path in outdated:
        path.parent.mkdir(exist_ok=True)
        path.write_text(wanted[path], "utf-8", newline="\n")
    for path in orphans:
        path.unlink()


if __name__ == "__main__":
    main()
