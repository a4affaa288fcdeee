"""Whatever a document, a saved brief or an answer holds, it gives a brief or a clear error, and loses no work."""

import json
import re

from hypothesis import example, given
from hypothesis import strategies as st

from apm_brief.domain.briefs.brief import Stage
from apm_brief.domain.briefs.drift import compare
from apm_brief.domain.briefs.interview import Interview, fixed_question
from apm_brief.domain.documents import FORMATS, apply_answer, read_brief, write_brief
from apm_brief.domain.outline import draft_outline
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.proposals.batch import batch_of
from apm_brief.domain.proposals.proposal import Proposal
from apm_brief.domain.proposals.review import Review
from apm_errors import ApmError
from tests.support.fuzzing import fuzz_settings
from tests.support.paths import ROOT

SAMPLES = [
    path.read_text("utf-8")
    for path in (*sorted((ROOT / "tests/unit/brief/documents").iterdir()), ROOT / "examples/prd.md")
]
SHOP = read_brief(
    "# Shop\n## Tech stack\n- Go\n## Phase 1\n### Cart\n- Add an item\n## Phase 2\n### Search\nDepends on Cart."
)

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
openings = st.sampled_from(
    [
        "",
        "",
        "# ",
        "## ",
        "### ",
        "#### ",
        "- ",
        "  - ",
        "    - ",
        "1. ",
        "2.1 ",
        "- [x] ",
        "- [~] 1.1 ",
        "> ",
        "== ",
        "**",
    ]
)
rows = st.lists(phrases, min_size=1, max_size=4).map(lambda cells: f"| {' | '.join(cells)} |")
tables = st.tuples(rows, st.lists(rows, max_size=3)).map(
    lambda table: "\n".join([table[0], "|---" * (table[0].count(" | ") + 1) + "|", *table[1]])
)
lines = st.tuples(openings, phrases, st.sampled_from(["", " ", ": "]), phrases | st.just("")).map("".join) | tables
texts = st.lists(lines | st.just(""), max_size=14).map("\n".join)

KEYS = ["title", "name", "description", "text", "features", "phases", "tasks", "items", "dependsOn", "acceptance"]
KEYS += ["priority", "phase", "area", "id", "done", "notes", "heading", "goals", "key", "formatVersion", "timeline"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | phrases | lines,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS) | phrases, inner, max_size=5),
    max_leaves=12,
)
members = st.dictionaries(st.sampled_from(KEYS), values, max_size=4)
json_briefs = st.tuples(members, st.lists(members | phrases, max_size=4)).map(
    lambda parts: json.dumps({"features": parts[1], **parts[0]})
)


@st.composite
def edited(draw, documents):
    kept = draw(documents).split("\n")[:80]
    for _ in range(draw(st.integers(1, 6))):
        at = draw(st.integers(0, len(kept) - 1))
        cut = draw(st.integers(0, len(kept[at])))
        line = kept[at]
        kept[at] = draw(
            st.sampled_from([line[:cut], line[cut:], f"{line}\n{line}"])
            | phrases.map(lambda more, line=line, cut=cut: line[:cut] + more + line[cut:])
            | lines
        )
    return "\n".join(kept)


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


@fuzz_settings(60)
@given(texts | texts.map("## Features\n{}".format) | edited(st.sampled_from(SAMPLES)), st.integers(1, 12))
def test_documents(text, most_tasks):
    assert_read_or_refused(text, most_tasks)


@fuzz_settings(50)
@given(json_briefs | edited(st.just(write_brief(SHOP, "json"))))
def test_json_briefs(text):
    assert_read_or_refused(text)


@fuzz_settings(50)
@given(edited(st.sampled_from([write_brief(SHOP, form) for form in ("markdown", "text")])))
def test_saved_briefs_that_someone_edited(text):
    assert_read_or_refused(text)


@fuzz_settings(50)
@given(st.lists(st.tuples(st.sampled_from(Stage), texts), max_size=4))
def test_answers_and_corrections(said):
    brief = SHOP
    for stage, answer in said:
        brief = apply_answer(brief, stage, answer)
        assert fixed_question(Interview("session", brief, stage))
    assert_sound(brief)


@fuzz_settings(40)
@given(st.lists(st.tuples(st.sampled_from(["### ", "- ", "  - ", "1. ", "- [ ] ", "\n"]), phrases), max_size=8))
@example([("\n", ":")])
@example([("### ", "Features"), ("- ", "Features")])
@example([("- ", "2: sign in")])
@example([("- ", ""), ("\n", "pays like this:")])
def test_no_line_under_features_is_lost(listed):
    harmless = [(opening, re.sub(r"\n|\r", "", rest)) for opening, rest in listed]
    text = "".join(f"{opening}Word{n}x {rest}\n" for n, (opening, rest) in enumerate(harmless))
    brief = read_brief(f"# Shop\n\n## Features\n\n{text}")
    assert [n for n in range(len(listed)) if f"word{n}x" not in repr(brief).lower()] == []
