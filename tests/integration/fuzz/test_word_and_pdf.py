"""A Word or PDF file gives all of its words, or a clear error."""

import re
import sys
import zipfile
from html import escape
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_brief.domain.documents import read_brief
from apm_errors import ApmError
from apm_gateway.toolkit.conversion import as_text, is_word_or_pdf
from apm_text import storable
from tests.integration.fuzz.briefs import MARKS, PHRASES, assert_read_or_refused
from tests.support.documents import save_pdf, save_word
from tests.support.fuzzing import fuzz_settings, spliced
from tests.support.paths import ROOT

WORD_FILE = (ROOT / "tests/unit/brief/cases/word-document.docx").read_bytes()
STYLES = ["Normal", "Heading 2", "Heading 3", "List Bullet", "List Bullet 2", "List Number", "Quote"]
PIECES = [each for each in (*MARKS, *PHRASES, " ", "é") if each != " → "]  # which the PDF's font lacks
typed = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("documents") / "prd"


def assert_all_words_arrive(file, count):
    text, _ = as_text(file.read_bytes(), file.name)
    assert re.findall(r"Word(\d+)x", text) == list(map(str, range(count)))
    assert {*re.findall(r"word(\d+)x", repr(read_brief(text)).lower())} == {*map(str, range(count))}


@fuzz_settings(20)
@given(st.lists(st.tuples(st.sampled_from(STYLES), typed, typed), min_size=1, max_size=6))
def test_no_paragraph_of_a_word_file_is_lost(file, paragraphs):
    body = [(style, escape(f"{before}Do Word{n}x {after}")) for n, (style, before, after) in enumerate(paragraphs)]
    save_word(file, ("Title", "Shop"), ("Heading 1", "Features"), *body)
    assert_all_words_arrive(file, len(body))


@fuzz_settings(20)
@given(st.lists(st.tuples(st.sampled_from(["", "#", "* ", "  * ", "• ", "1. "]), typed, typed), min_size=1, max_size=6))
def test_no_line_of_a_pdf_is_lost(file, lines):
    body = "\n".join(f"{opening}{before}Do Word{n}x {after}" for n, (opening, before, after) in enumerate(lines))
    save_pdf(file, "#Features\n" + re.sub(r"[()\\]", r"\\\g<0>", body))
    assert_all_words_arrive(file, len(lines))


@pytest.mark.parametrize("line", ["* Order ahead", "*\tOrder ahead", "•\tOrder ahead", "- Or\xadder ahead"])
def test_a_list_that_was_typed_in_word(file, line):
    save_word(file, ("Heading 1", "Features"), ("Normal", line), ("Normal", line[:2] + "Pay 2 * 3"))
    assert titles_in(file.read_bytes()) == ["Order ahead", "Pay 2 * 3"]


@pytest.mark.parametrize("before", [b"\r\n", b"\xef\xbb\xbf"])
def test_a_pdf_that_a_web_server_put_something_before(file, before):
    save_pdf(file, "#Features\n* Order ahead")
    assert titles_in(before + file.read_bytes()) == ["Order ahead"]


@pytest.mark.parametrize("pitch", [12, 18, 24])
@pytest.mark.parametrize("turn", ["\n", "\f"], ids=["on one page", "on the next"])
def test_a_bullet_that_wraps_in_a_pdf(file, pitch, turn):
    bullet = "Remind each member by email two days before a tool is due at the"
    save_pdf(file, *f"#Features\n* {bullet}{turn}  Saturday desk\n* Pay\nThat is all".split("\f"), pitch=pitch)
    assert titles_in(file.read_bytes()) == [f"{bullet} Saturday desk", "Pay"]


def titles_in(content):
    assert is_word_or_pdf(content)
    return [feature.title for feature in read_brief(as_text(content, "prd")[0]).features]


def assert_converted_or_refused(content):
    try:
        text, _ = as_text(content, "prd")
    except ApmError as error:
        refusal = error.code, error.message[:4]
    else:
        assert_read_or_refused(storable(text))
        return
    assert refusal == ("INVALID_ARGUMENT", "prd ")


@fuzz_settings(10)
@given(st.data())
def test_a_damaged_word_file(data):
    with zipfile.ZipFile(BytesIO(WORD_FILE)) as whole, zipfile.ZipFile(repacked := BytesIO(), "w") as archive:
        for name in whole.namelist():
            content = whole.read(name)
            archive.writestr(name, data.draw(spliced(content)) if name == "word/document.xml" else content)
    assert_converted_or_refused(repacked.getvalue())
    assert_converted_or_refused(data.draw(spliced(WORD_FILE)))


@fuzz_settings(40)
@given(st.data())
def test_a_damaged_pdf(file, data):
    save_pdf(file, "#Features\n* Order ahead\n  * Pay by card", "#Risks\n• Rain")
    assert_converted_or_refused(data.draw(spliced(file.read_bytes())))


@pytest.mark.parametrize(("start", "library"), [(b"%PDF-1.7", "pdfminer.high_level"), (b"PK\3\4", "mammoth")])
def test_a_missing_library_is_not_taken_for_a_damaged_file(monkeypatch, start, library):
    monkeypatch.delitem(sys.modules, "apm_gateway.toolkit.pdf_text", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ApmError, match=rf"not installed \({library}\)") as raised:
        as_text(start, "prd")
    assert raised.value.code == "NOT_CONFIGURED"
