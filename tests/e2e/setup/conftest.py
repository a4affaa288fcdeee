import shutil

import pytest

from tests.support.commands import agentpm


@pytest.fixture
def programs(tmp_path):
    """The only folder on PATH, so that the clients on this machine play no part."""
    folder = tmp_path / "programs"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return folder


@pytest.fixture
def run(project, programs):
    def run(*arguments, env=None, **options):
        return agentpm(*arguments, env={"PATH": str(programs), **(env or {})}, **{"cwd": project, **options})

    return run
