from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
SAMPLES = [*sorted((FOLDER / "documents").iterdir()), FOLDER.parents[2] / "examples" / "prd.md"]


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request):
    """The text of each sample document in turn."""
    return request.param.read_text(encoding="utf-8")


@pytest.fixture
def documents():
    return {path.stem: path.read_text(encoding="utf-8") for path in SAMPLES}
