"""Whatever a task says, the board shows all of its words, in elements that run nothing."""

import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apm_gateway.board.prose import prose
from tests.integration.fuzz.markup import MARKDOWN, WORD, joined, numbered
from tests.support.fuzzing import fuzz_settings

TAGS = re.compile("p|[uo]l|li|blockquote|em|strong|s|table|thead|tbody|t[rhd]|code|pre|h4|hr|a")
MORE = ["WORD|WORD\n-|-\n", "[WORD](https://a.example)", "[WORD](javascript:a)", "> " * 25, "<ftp://WORD>", "[a]: "]
REFERENCE = MarkdownIt("js-default", {"maxNesting": 1000}).disable("reference")


def shown(element):
    if isinstance(element, str):
        return element
    assert TAGS.fullmatch(element["tag"])
    assert element.keys() <= {"tag", "children", "start", "href"}
    assert re.match("https?://", element.get("href", "https://"))
    return "".join(map(shown, element["children"]))


@fuzz_settings(100)
@given(st.lists(joined(MARKDOWN, 3) | st.just("WORD") | st.sampled_from(MORE), max_size=10).map("".join).map(numbered))
def test_every_word_that_markdown_would_show_is_shown(text):
    visible = re.sub("<[^>]*>", "", REFERENCE.render(text))
    assert {*WORD.findall(visible)} <= {*WORD.findall("".join(map(shown, prose(text))))}
