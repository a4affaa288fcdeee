"""A model's key goes only to the address that its owner named."""

from tests.e2e.planning.test_faults import failure
from tests.support.model_server import Status


def test_a_redirect_is_reported_and_not_followed(claude, model):
    model.usual = Status(307, headers={"location": model.env["ANTHROPIC_BASE_URL"] + "/elsewhere"})
    error = failure(claude)
    assert [asked.path for asked in model.asked] == ["/v1/messages"]
    assert (error["code"], "307" in error["message"]) == ("MODEL_FAILED", True)
