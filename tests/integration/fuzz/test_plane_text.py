"""Plane's HTML, read and written, and the keys and names that callers give."""

import re
from contextlib import suppress
from urllib.parse import quote

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_plane.domain import names
from apm_plane.domain.html_editing import rewritten
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.html_writing import markdown_to_html, storable, text_to_html
from apm_plane.domain.keys import Address, Key, parse_address
from apm_plane.domain.model import Label, User
from apm_plane.domain.query import Query
from apm_plane.domain.sync.descriptions import fingerprint, says
from apm_plane.domain.sync.states import GROUPS, chosen_names
from tests.integration.fuzz.markup import IMAGE, MARKUP, WORD, documents, joined, texts
from tests.support.damage import ID
from tests.support.fuzzing import fuzz_settings
from tests.support.plane.fake_rules import sanitised


@st.composite
def spliced(draw, originals, insertions):
    original = draw(originals)
    start = draw(st.integers(0, len(original)))
    return original[:start] + draw(insertions) + original[start + draw(st.integers(0, 12)) :]


@fuzz_settings(30)
@given(documents)
def test_every_word_and_image_of_a_document_is_read_in_order(html):
    read = read_html(html)
    assert WORD.findall(read.text) == WORD.findall(html)
    assert [image.asset_id for image in read.images] == [ID] * html.count(IMAGE)


@fuzz_settings(60)
@given(joined(MARKUP, 12) | spliced(documents, joined(MARKUP, 3)))
@example("<p {a=1>b</p>")
@example("&#" + "9" * 5000 + ";")
@example('<a href="&#' + "0" * 5000 + '65;">')
def test_broken_markup_reads_as_text_that_can_be_sent_and_edited(html):
    read = read_html(html)
    read.text.encode()
    assert all(image.marker in read.text for image in read.images)
    assert fingerprint(html)
    assert read_html(rewritten(html, f"{read.text}\nMore", {})).text.endswith("More")


@fuzz_settings(100)
@given(texts)
def test_text_stays_text_and_is_stable_after_one_trip(text):
    html = text_to_html(text)
    assert {tag.name for tag in BeautifulSoup(html, "html.parser").find_all()} == {"p"}
    shown = read_html(sanitised(html)).text
    assert shown.split() == storable(text).split()
    assert read_html(text_to_html(shown)).text == shown


@fuzz_settings(100)
@given(texts)
def test_markdown_makes_nothing_that_runs(text):
    for tag in BeautifulSoup(markdown_to_html(text), "html.parser").find_all():
        assert tag.name not in ("script", "b")
        assert not any(name.startswith("on") for name in tag.attrs)
        assert not tag.get("href", tag.get("src", "")).lower().startswith("javascript:")


@fuzz_settings(30)
@given(documents, st.data())
def test_an_edited_description_says_what_was_written(html, data):
    before = read_html(html)
    text = data.draw(spliced(st.just(before.text), texts))
    result = rewritten(html, text, {})
    if not any(image.marker in text for image in before.images):
        assert says(result, text, {})
    assert WORD.findall(read_html(result).text) == WORD.findall(text)
    assert result.count("<image-component") >= sum(image.marker in text for image in before.images[:1])


@pytest.mark.parametrize("piece", ["<a ", "<a b='", "</", "<!--", "<?", "<ul><li>", "<b>", "<table><td>", "&#", "`"])
def test_markup_that_never_closes_is_read_and_edited(piece):
    html = "<p><b>First</b></p>" + piece * 1500
    assert read_html(rewritten(html, read_html(html).text + "\nLast", {})).text.startswith("First")


def test_an_edit_of_a_very_long_description_keeps_the_blocks_on_either_side():
    half = "<p><b>Line</b><br>" + "line<br>" * 1600 + "end</p>"
    text = read_html(f"{half}<p>Old</p>{half}").text.replace("Old", "New\nlines")
    assert rewritten(f"{half}<p>Old</p>{half}", text, {}) == f"{half}<p>New</p><p>lines</p>{half}"


@pytest.mark.parametrize("piece", ["> ", "- ", "[", "*a ", "[a](", "!["])
def test_markdown_that_nests_without_end_loses_no_words(piece):
    assert "last" in read_html(markdown_to_html(piece * 300 + "last")).text


@fuzz_settings(100)
@given(st.from_regex(r"[A-Z0-9ÇŞ][A-Z0-9_ -]{0,11}", fullmatch=True), st.integers(0, 10**9 - 1))
def test_a_key_is_the_same_in_lower_case_and_in_a_url(identifier, number):
    key = Key(identifier, number)
    assert parse_address(f" {str(key).lower()}\n") == Address(key)
    assert parse_address(f"https://a.example/acme/browse/{quote(str(key))}/?a#b") == Address(key, "acme", "a.example")


ADDRESSES = ["ACME-130", "https://a.example/acme/browse/ACME-130/", f"http://[::1]/acme/projects/{ID}/issues/{ID}"]


@fuzz_settings(150)
@given(spliced(st.sampled_from(ADDRESSES), joined(["/", "..", "%2F", "%", "[", "]", "@", ":", "-", "?", "٣", "℀"], 3)))
def test_what_passes_for_a_key_is_one_segment_of_a_path(text):
    with suppress(ApmError):
        target = parse_address(text).target
        parts = [str(target)] if isinstance(target, Key) else [target.project_id, target.item_id]
        assert not re.search(r"[/.?#%\n]", "".join(parts))


NAMES = joined(["bug", "Bug", "é", "e\u0301", "ß", "SS", " ", ",", "@", "(", ")"], 3).filter(str.strip)


@fuzz_settings(100)
@given(st.lists(NAMES, max_size=4, unique=True), NAMES)
def test_a_name_finds_the_one_thing_that_has_it_or_lists_the_choices(labels, asked):
    among = [Label(f"id-{number}", name) for number, name in enumerate(labels)]
    try:
        found = names.LABEL.pick(asked, among, "ACME")
    except ApmError as error:
        choices = error.details.get("valid", error.details.get("candidates"))
        assert asked not in labels if error.code == "LABEL_NOT_FOUND" else len(choices) > 1  # noqa: PT017
        assert set(choices) <= set(labels)
    else:
        assert found.name == asked or (asked not in labels and Query(f'"{asked}"').matches(found.name))


@fuzz_settings(60)
@given(st.lists(NAMES, min_size=1, max_size=4))
@example(["ana", "@ana"])
def test_a_member_is_found_by_the_name_that_replies_show(display_names):
    people = [User(f"id-{number}", name, f"{number}@example.com") for number, name in enumerate(display_names)]
    for user_id, shown in names.names_by_id(people).items():
        assert names.MEMBER.pick(shown, people, "ACME").id == user_id


@fuzz_settings(60)
@given(joined(["review", "in progress", "=", ",", " ", "QA"], 8))
def test_a_choice_of_states_is_read_or_refused(setting):
    with suppress(ApmError):
        assert all(status in GROUPS and name for status, name in chosen_names(setting).items())
