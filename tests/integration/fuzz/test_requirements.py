"""Whatever a document, a saved brief or an answer holds, it gives a brief or a clear error, and loses no work."""

import json
import re

from hypothesis import example, given
from hypothesis import strategies as st

from apm_brief.domain.briefs.brief import Stage
from apm_brief.domain.briefs.interview import Interview, fixed_question
from apm_brief.domain.documents import apply_answer, read_brief, write_brief
from tests.integration.fuzz.briefs import assert_read_or_refused, assert_sound, phrases
from tests.support.fuzzing import fuzz_settings
from tests.support.paths import SAMPLE_DOCUMENTS

SAMPLES = [path.read_text("utf-8") for path in SAMPLE_DOCUMENTS]
SHOP = read_brief(
    "# Shop\n## Tech stack\n- Go\n## Phase 1\n### Cart\n- Add an item\n## Phase 2\n### Search\nDepends on Cart."
)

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
