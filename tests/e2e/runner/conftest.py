import pytest

from tests.support.runs import Site


@pytest.fixture
def site(project):
    with Site(project) as made:
        yield made
