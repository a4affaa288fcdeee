"""Random phrases of a requirements document, and what must hold of any brief that is read."""

from hypothesis import strategies as st

from apm_brief.domain.briefs.drift import compare
from apm_brief.domain.documents import FORMATS, read_brief, write_brief
from apm_brief.domain.outline import draft_outline
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.proposals.batch import batch_of
from apm_brief.domain.proposals.proposal import Proposal
from apm_brief.domain.proposals.review import Review
from apm_errors import ApmError

MARKS = [*"*_`|\\:()[]<>#.,;?-–•\t\"'", "**", "~~", "```", "<!--", "-->", "<br>", "&amp;", "[x] ", ": ", " - ", " → "]
ODD = ["🎯", "é", "e\u0301", "ß", "İ", "²", "٣", "功能", "\x1b", "\x01", "\u2028", "\xa0", "\ufeff", "\u200d", "\r"]
HEADINGS = ["Features", "Roadmap", "Phase 1", "Phase 2", "MVP", "Goals", "Risks", "Out of scope", "User stories"]
HEADINGS += [
    "Dependencies",
    "Non-functional requirements",
    "Acceptance criteria",
    "Steps",
    "Tasks",
    "Notes",
    "Timeline",
]
PHRASES = ["Cart", "Search", "FR-1", "Story 1.2", "Priority", "high", "(P0)", "Status", "done", "Depends on", "and"]
PHRASES += [
    "The app must",
    "As a user I want",
    "none",
    "Phase",
    "Id",
    "Description",
    "2",
    "Go",
    "Epic 1",
    "User Story 1",
]

pieces = st.sampled_from([*MARKS, *ODD, *HEADINGS, *PHRASES, *[" "] * 25]) | st.characters(codec="utf-8")
phrases = st.sampled_from(HEADINGS + PHRASES) | st.lists(pieces, max_size=8).map("".join)


def assert_sound(brief, most_tasks=3):
    """It reads back from each format, and plans with nothing to repair and no requirement left out."""
    for form in FORMATS:
        assert read_brief(write_brief(brief, form)) == brief, form
    if not brief.features:
        return
    drift = compare(brief, Plan(), revising=False)
    entries = Drafting(drift, Plan()).entries(draft_outline(brief, most_tasks).tasks)
    proposal = Proposal(entries, drift.fresh)
    review = Review(proposal, Plan())
    assert review.faults == []
    assert len(entries) <= most_tasks
    assert all(entry.title.strip() and "\n" not in entry.title for entry in proposal.everything())
    origins = [known.origin for known in drift.fresh]
    cited_only = {origin for origin, feature in zip(origins, brief.features, strict=True) if feature.cited_only}
    served = [name for entry in entries for name in entry.requirements if name not in cited_only]
    assert (sorted(served), len(set(origins))) == (sorted(set(origins) - cited_only), len(origins))
    assert len({entry.origin for entry in proposal.everything()}) == len(list(proposal.everything()))
    assert len(batch_of(review).changes) == len(origins) + len(list(proposal.everything()))


def assert_read_or_refused(text, most_tasks=3):
    try:
        brief = read_brief(text, "prd.md")
    except ApmError as error:
        refusal = error.code
    else:
        assert_sound(brief, most_tasks)
        return
    assert refusal in ("INVALID_ARGUMENT", "FORMAT_TOO_NEW")
