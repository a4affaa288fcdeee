"""Write each tool's schema to tests/snapshots, where a change of the public API shows up in review.

With --check, only say whether the files are current.
"""

import argparse
import json
import sys
from pathlib import Path

from apm_gateway.dispatch import all_tools
from apm_gateway.mcp.server import describe

ROOT = Path(__file__).resolve().parent.parent
SNAPSHOTS = ROOT / "tests/snapshots"


def generate() -> dict[Path, str]:
    described = (describe(tool).model_dump(by_alias=True, exclude_none=True) for tool in all_tools().values())
    return {SNAPSHOTS / f"{tool['name']}.json": json.dumps(tool, indent=2) + "\n" for tool in described}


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
