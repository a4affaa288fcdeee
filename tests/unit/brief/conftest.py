import pytest

from tests.support.paths import SAMPLE_DOCUMENTS


@pytest.fixture(params=SAMPLE_DOCUMENTS, ids=lambda path: path.name)
def sample(request):
    """The text of each sample document in turn."""
    return request.param.read_text(encoding="utf-8")


@pytest.fixture
def documents():
    return {path.stem: path.read_text(encoding="utf-8") for path in SAMPLE_DOCUMENTS}
