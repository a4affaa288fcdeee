import pytest

from apm_brief.domain.briefs.interview import is_confirmation


@pytest.mark.parametrize(
    "response", ["yes", "Y", "LGTM", "Looks good to me, go ahead.", "No changes", "Sim, pode gerar"]
)
def test_confirmations(response):
    assert is_confirmation(response)


@pytest.mark.parametrize("response", ["", "no", "Yes, but add exports", "not correct", "Is that right?", "tasks", "Go"])
def test_not_confirmations(response):
    assert not is_confirmation(response)
