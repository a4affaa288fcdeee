"""Programs that the scripts in .ci/ install."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

PATH = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".tools/conda/bin"), os.environ.get("PATH", "")])


def program(name, path=PATH, installer=".ci/tools"):
    """Give a program's path. Without the program a test is skipped, except in CI, where it fails."""
    if found := shutil.which(name, path=path):
        return found
    reason = f"needs {name}: run {installer}"
    return pytest.fail(reason) if os.environ.get("CI", "").lower() == "true" else pytest.skip(reason)
