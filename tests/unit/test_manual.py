"""The manual's links, and the comparison of its output with the program's."""

import re

import pytest

from tests.support.manual import Step
from tests.support.paths import ROOT


def test_the_manuals_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor and page.name != "grpc-reference.md":
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, (
                    page.name
                )


@pytest.mark.parametrize("printed", ["2 tasks landed in 3s\n", "1 task landed in 3s\nwarning\n", ""])
def test_other_output_than_the_pages_is_noticed(printed):
    step = Step("agentpm run", "…\n1 task landed in 12s\n")
    step.check("started\n1 task landed in 3s\n")
    with pytest.raises(AssertionError):
        step.check(printed)
