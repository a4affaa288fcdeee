"""HTML as an ElementTree."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, TreeBuilder, tostring

from lxml.etree import HTMLParser

_MAX_DEPTH = 100  # markup below this is flattened, so that no comment can exhaust the stack


class _Builder(TreeBuilder):
    """lxml's own tree would drop, without a word, all that follows deeply nested markup."""

    def start(self, tag: str, attributes: Mapping[str, str], /) -> Element:
        # ElementTree takes a name that starts with a brace for one in a namespace.
        return super().start(tag, {name: value for name, value in attributes.items() if not name.startswith("{")})


def parse(html: str) -> Element:
    """Give a `body` that holds the fragment."""
    builder = _Builder()
    builder.start("root", {})  # what follows a stray </html> is a second document
    parser = HTMLParser(target=builder, huge_tree=True)
    parser.feed(f"<body>{html}")
    root = parser.close()
    body: Element = root[0][0]
    body.extend([*root[0][1:], *root[1:]])
    level = [body]
    for _ in range(_MAX_DEPTH):
        if not (level := [child for parent in level for child in parent]):
            break
    for element in level:
        element.text, element[:] = " ".join(element.itertext()), []
    return body


def serialise(parent: Element) -> str:
    """Write its children as Plane's sanitiser does."""
    return "".join(tostring(child, encoding="unicode", method="html") for child in parent).replace("\xa0", "&nbsp;")


def contents(parent: Element) -> Iterator[Element | str]:
    """Give its children and the text around them, in order."""
    yield parent.text or ""
    for child in parent:
        yield from (child, child.tail or "")


def outermost(parent: Element, *tags: str) -> Iterator[Element]:
    for child in parent:
        yield from (child,) if child.tag in tags else outermost(child, *tags)
