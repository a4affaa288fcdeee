"""Users' text stays text in Markdown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apm_text import escape_block, escape_inline, quote_block, quote_inline

MARKUP = [
    "<b>",
    "<!--",
    "`",
    "``",
    "```",
    "```js",
    "~~~",
    "\n",
    "\n\n",
    " ",
    "    ",
    "# ",
    "[a](b)",
    "![a](b)",
    "[a]: b",
]
MARKUP += ["[a]", "\\", "a", "- ", "> ", "1. ", "---", "===", "&amp;", "|", "*", "_", "<http://a.b>", "\r", "\t"]
hostile = st.lists(st.sampled_from(MARKUP), max_size=14).map("".join)
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(max_examples=1500)
@given(hostile, st.sampled_from([escape_block, quote_block, lambda text: f"a {quote_inline(text)}"]))
def test_a_block_of_text_adds_no_html_link_or_heading(text, protect):
    tokens = markdown.parse(f"{protect(text)}\n\n# End")
    kinds = [each.type for token in tokens for each in (token, *(token.children or ()))]
    assert not {"html_block", "html_inline", "link_open", "image"} & set(kinds)
    assert (kinds.count("heading_open"), tokens[-2].content) == (1, "End")


@given(hostile.filter(lambda text: "\r" not in text))
def test_a_title_renders_as_itself(text):
    _, inline, _ = markdown.parse(f"# Task: {escape_inline(text)}")
    assert {each.type for each in inline.children} == {"text"}
    assert "".join(each.content for each in inline.children) == " ".join(["Task:", *text.split()])


@pytest.mark.parametrize("text", ["- one\n- two", "Use `List<T>` in snake_case", "```html\n<b># x</b>\n```"])
def test_lists_and_code_stay_as_written(text):
    assert escape_block(text) == text
