"""What the merge driver falls back on when a side can't be read as a plan."""

import os
from pathlib import Path

from apm_workspace.files import write_atomically
from apm_workspace.git import run_git


def merge_by_lines(base: Path, ours: Path, theirs: Path) -> None:
    """Leave in `ours` what git would have without a driver. Left alone, it would look merged and lack their changes."""
    paths = (os.fspath(each.absolute()) for each in (ours, base, theirs))
    before = ours.read_bytes()
    run_git(Path.cwd(), "merge-file", "-L", "ours", "-L", "base", "-L", "theirs", *paths)
    if ours.read_bytes() == before != (other := theirs.read_bytes()):  # git takes UTF-16 for binary, and does nothing
        write_atomically(ours, b"<<<<<<< ours\n%b\n=======\n%b\n>>>>>>> theirs\n" % (before, other))
