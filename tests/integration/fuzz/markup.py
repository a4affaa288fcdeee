"""Random HTML and Markdown, with numbered words that must not be lost."""

import re
from html import escape

from hypothesis import strategies as st

from apm_plane.domain.html_writing import storable
from tests.support.damage import ID

WORD = re.compile(r"w[0-9]+w")
MARKUP = [
    "<",
    ">",
    "</",
    "/>",
    "&",
    "&#",
    "&#x",
    ";",
    "9" * 5000,
    "=",
    '"',
    "'",
    " ",
    "\n",
    "\r",
    "\0",
    "<!",
    "<![",
    "<?",
]
MARKUP += [
    "<!--",
    "-->",
    "<![CDATA[",
    "<script>",
    "<p>",
    "</p>",
    "<li>",
    "<ol start=",
    "<td colspan=",
    "<pre>",
    "<a href=",
]
MARKUP += ["<table>", "<tr>", "<img src=", "<code>", "<h1>", "<br>", "&#xD800;", "<textarea>", "<svg>", "</div>"]
MARKDOWN = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "\t",
    "\xa0",
    "- ",
    "1. ",
    "- [x] ",
    "> ",
    "# ",
    "`",
    "```",
    "~~",
    "*",
    "_",
    "|",
    "\\",
]
MARKDOWN += ["\n|---|\n", "---", "[", "](", ")", "![", "[image 1]", "https://a.example", "javascript:", "<b>", "&amp;"]
MARKDOWN += ["<img src=x onerror=y>", '"', "word", "\r", "\u2028", "\x85"]


def joined(pieces, most):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=most).map("".join)


def wrapped(children, *tags):
    return st.builds(lambda tag, inner: f"<{tag}>{''.join(inner)}</{tag.split()[0]}>", st.sampled_from(tags), children)


def several(children):
    return st.lists(children, min_size=1, max_size=3)


def containers(blocks):
    items = wrapped(several(blocks), "li", 'li data-type="taskItem" data-checked="true"')
    rows = wrapped(several(wrapped(several(blocks), "td", "th", 'td colspan="2"')), "tr")
    lists = wrapped(several(items), "ul", "ol", 'ol start="7"')
    return lists | wrapped(several(rows), "table") | wrapped(several(blocks), "blockquote", "div")


def numbered(html):
    first, *rest = html.split("WORD")
    return first + "".join(f"w{number}w{part}" for number, part in enumerate(rest))


texts = joined(MARKDOWN, 14)
leaves = st.sampled_from(
    ["WORD", " WORD ", "<br>", f'<mention-component entity_identifier="{ID}"></mention-component>']
)
inlines = st.recursive(
    leaves | joined(MARKDOWN[2:-3], 2).map(storable).map(escape),
    lambda inner: wrapped(several(inner), "strong", "em", "s", "code", 'a href="https://a.example"'),
    max_leaves=3,
)
IMAGE = f'<image-component src="{ID}"></image-component>'
plain_blocks = wrapped(several(inlines), "p", "h2") | st.sampled_from(["<p></p>", "<hr>", "<pre>WORD\n b</pre>", IMAGE])
documents = st.lists(st.recursive(plain_blocks, containers, max_leaves=4), max_size=4).map("".join).map(numbered)
