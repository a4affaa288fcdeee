"""Programs that the scripts in .ci/ install."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

PATH = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/conda/bin"), os.environ.get("PATH", "")])


def lacking(reason):
    """Without its program a test is skipped, except in CI, where it fails."""
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(reason)


def program(name, path=PATH, installer=".ci/tools"):
    """Give a program's path."""
    return shutil.which(name, path=path) or lacking(f"needs {name}: run {installer}")
