"""What the generators share: writing their files or, with --check, only saying whether those are current."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def write_or_check(
    description: str | None, generate: Callable[[], dict[Path, str]], owned: Iterable[Path] = ()
) -> None:
    """Of the `owned` files, those that are no longer generated are removed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="only say whether the files are current")
    check = parser.parse_args().check
    wanted = generate()
    outdated = [path for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text]
    orphans = [path for path in owned if path not in wanted]
    if check and (outdated or orphans):
        sys.exit("Run `just generate`. Out of date: " + ", ".join(path.name for path in outdated + orphans))
    for path in outdated:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(wanted[path], "utf-8", newline="\n")
    for path in orphans:
        path.unlink()
