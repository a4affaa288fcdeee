"""The last release's own code, run from git's history with today's libraries."""

import compileall
import os

import pytest

from scripts.last_release import unpack
from tests.support.paths import ROOT
from tests.support.plane.team import fake_team
from tests.support.plane.wire import Wire


@pytest.fixture(scope="session")
def release_tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    try:
        unpack(ROOT, folder, "gateway", "libs", "services", "proto", "examples")
    except LookupError as error:
        pytest.skip(str(error))
    compileall.compile_dir(folder, quiet=2)
    return folder


@pytest.fixture(scope="session")
def released(release_tree):
    """The environment in which `python -m apm_launcher` is that release."""
    return {"PYTHONPATH": os.pathsep.join(map(str, [*release_tree.glob("*/src"), *release_tree.glob("*/*/src")]))}


@pytest.fixture(scope="module")
def plane():
    with fake_team() as team, Wire(team.backend) as team.wire:
        yield team
