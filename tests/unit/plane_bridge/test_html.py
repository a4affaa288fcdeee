"""Between Plane's HTML and text."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from apm_plane.domain.html_reading import read_html
from apm_plane.domain.html_writing import markdown_to_html, text_to_html
from apm_plane.domain.image_types import image_type
from tests.support.plane.fake_rules import sanitised

ASSET = "92b32ed1-e382-451b-83dc-ef92be0378cb"
PIECES = [
    "<",
    ">",
    "&",
    "&lt;",
    '"',
    "'",
    " ",
    "\t",
    "\n",
    "a",
    "é",
    "`",
    "```",
    "- ",
    "[x] ",
    "1. ",
    "|",
    "*",
    "!",
    "]",
]
PIECES += ["<script>", "<p>", "</p>", "<li>", "<table>", "<td>", "<pre>", "<![", "<!--", "<img src=x onerror=y>"]
PIECES += ["[a](javascript:b)", "<javascript:b>", '[a](http://b"onclick="c)', "www.example.com", "![a](b '\"')"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div>\n  <p>\n    One\n    <em>two</em>\n  </p>\n  <p></p>\n  <p>a<br>b</p>\n</div>", "One two\n\na\nb"),
        ("<span>bare&nbsp;&amp;amp; text</span>", "bare &amp; text"),
        ("<p>a<p>b<ul><li>c<li>d</ul>", "a\nb\n- c\n- d"),
        ('<ol start="9"><li><p>a</p><p>b</p></li><li>c</li></ol>', "9. a\n   b\n10. c"),
        ('<ul><li><input type="checkbox" checked> a<ul><li><input type="checkbox">b</ul></ul>', "- [x] a\n  - [ ] b"),
        ("<blockquote><p>a</p><ul><li>b</li></ul></blockquote><hr>", "> a\n> - b\n---"),
        ("<pre><code>```\n  x\n</code></pre>", "````\n```\n  x\n````"),
        ("<p><code>a`b</code> <s>old</s></p>", "`` a`b `` ~~old~~"),
        (
            '<table><tr><td colspan="2">a|b</td></tr><tr><td><p>c</p><p>d</p></td><td>e</td></tr></table>',
            "| a\\|b |  |\n| --- | --- |\n| c / d | e |",
        ),
        ('<a href="https://a.example">https://a.example</a> <a href="mailto:b@c">b@c</a>', "https://a.example b@c"),
        ('<mention-component entity_identifier="gone"></mention-component>!', "@unknown!"),
        ("<style>p {}</style><!-- note --><p>seen</p>", "seen"),
        ("<div>" * 5000 + "deep", "deep"),
        ("<p>a</p></body></html><p>b</p>", "a\nb"),
    ],
    ids=lambda value: value[:30],
)
def test_html_reads_as_text(html, text):
    assert read_html(html).text == text


def test_images_are_numbered_in_reading_order():
    html = (
        f'<table><tr><td><image-component src="{ASSET}"></image-component></td></tr></table>'
        f'<p>a <img src="/api/assets/v2/workspaces/acme/{ASSET}/"> b</p><img src="https://example.com/{ASSET}"><img>'
    )
    read = read_html(html)
    assert read.text == "| [image 1] |\n| --- |\na [image 2] b\n[image 3]\n[image 4]"
    assert [image.asset_id for image in read.images] == [ASSET, ASSET, "", ""]


@given(texts)
def test_text_comes_back_from_plane_as_it_was_but_for_trailing_space(text):
    expected = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")
    html = text_to_html(text)
    assert {tag.name for tag in BeautifulSoup(html, "html.parser").find_all()} == {"p"}
    assert read_html(html).text == read_html(sanitised(html)).text == expected


@given(texts)
def test_any_markup_can_be_read(html):
    assert "\r" not in read_html(html).text


@given(texts)
def test_markdown_brings_in_no_markup_of_its_own(text):
    for tag in BeautifulSoup(markdown_to_html(text), "html.parser").find_all():
        assert tag.name != "script"
        assert set(tag.attrs) <= {"href", "src", "alt", "title", "class", "start", "type", "checked"} | {
            "data-type",
            "data-checked",
        }
        assert not tag.get("href", tag.get("src", "")).lower().startswith("javascript:")


def test_markdown_is_githubs():
    html = markdown_to_html("**a** ~~b~~ www.example.com\nnext\n\n| x |\n|---|\n| 1 |\n\n```py\na\n\n<b>\n```")
    assert html == (
        '<p><strong>a</strong> <s>b</s> <a href="http://www.example.com">www.example.com</a><br>next</p>'
        "<table><thead><tr><th>x</th></tr></thead><tbody><tr><td>1</td></tr></tbody></table>"
        '<pre><code class="language-py">a\n\n&lt;b&gt;</code></pre>'
    )


def test_a_list_with_some_checkboxes_is_split_as_the_editor_needs():
    assert markdown_to_html("1. a\n2. [ ] b\n   - c\n3. d") == (
        '<ol><li><p>a</p></li></ol><ul data-type="taskList"><li data-type="taskItem" data-checked="false">'
        '<label><input type="checkbox"><span></span></label><div><p>b</p><ul><li><p>c</p></li></ul></div></li></ul>'
        '<ol start="3"><li><p>d</p></li></ol>'
    )


@pytest.mark.parametrize(
    ("content", "extension"),
    [
        (b"RIFF\n\0\0\0WEBPVP8 ", "webp"),
        (b"RIFF\n\0\0\0WAVEfmt ", None),
        (b"\0\0\0\x1cftypavif", "avif"),
        (b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- a -->\n<svg xmlns="x">', "svg"),
        (b"<html><svg></svg></html>", None),
        (b"BMW is a car", None),
        (b"", None),
    ],
)
def test_image_signatures(content, extension):
    assert getattr(image_type(content), "extension", None) == extension
