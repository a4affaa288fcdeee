"""Refuse changes to proto/ that would break a client of the last release."""

import subprocess
import sys
import tempfile
from pathlib import Path

from last_release import unpack


def main() -> int:
    with tempfile.TemporaryDirectory() as before:
        try:
            unpack(Path.cwd(), Path(before), "buf.yaml", "proto")
        except LookupError as error:
            print(error)
            return 0
        return subprocess.run(["buf", "breaking", "--against", before]).returncode


if __name__ == "__main__":
    sys.exit(main())
