import pytest

from tests.support.commands import git


@pytest.fixture
def repository(project):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    return project
