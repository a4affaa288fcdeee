"""The last release's own code, run from git's history with today's libraries."""

import compileall
import os

import pytest

from scripts.last_release import unpack
from tests.support.mcp_client import mcp_server
from tests.support.paths import ROOT


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The environment in which `python -m apm_launcher` is that release."""
    folder = tmp_path_factory.mktemp("release")
    try:
        unpack(ROOT, folder, "gateway", "libs", "services")
    except LookupError as error:
        pytest.skip(str(error))
    compileall.compile_dir(folder, quiet=2)
    return {"PYTHONPATH": os.pathsep.join(map(str, [*folder.glob("*/src"), *folder.glob("*/*/src")]))}


@pytest.fixture(scope="session")
def released_server(released):
    with mcp_server(released) as server:
        yield server
