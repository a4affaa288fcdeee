"""From a document's text to a brief."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from apm_brief.domain.briefs.brief import Brief, fold, slug
from apm_brief.domain.documents.brief_json import is_json, read_json
from apm_brief.domain.documents.layout import tidy
from apm_brief.domain.documents.saved import read_saved
from apm_brief.domain.documents.sections import Sorter
from apm_brief.domain.documents.tree import Kind, Node, parse
from apm_brief.domain.documents.vocabulary import phase_mark, role_of
from apm_brief.domain.documents.wording import plain, split_label, split_name
from apm_errors import ApmError, Code

LARGEST_DOCUMENT = 2 * 1024 * 1024

_KIND_OF_DOCUMENT = re.compile(
    r"\(?\b(?:(?:product |software |project )?requirements?(?: document| doc| specification)|(?:product |project )?"
    r"requirements$|product requirements|prd|srs|feature specification|project brief"
    r"|^(?:project|product) (?:title|name)(?=:)"
    r"|documento de requisitos(?: d[eo] produto)?)\b\)?(?: for\b)?|\(?\bv(?:ersion )?\d+(?:\.\d+)*\)?$",
    re.IGNORECASE,
)
_FENCED = re.compile(r"`{3,}(?:(markdown|md)|json)?\n(.*)\n`{3,}", re.DOTALL | re.IGNORECASE)
_SUBJECT = re.compile(r"(?:O |A )?([A-Z][\w.-]*(?: [A-Z][\w.-]*){0,3}) (?:is an?|é uma?|es una?) ")
_CALLED = re.compile(r"\b(?:called|named|chamad[oa]) [\"“']?([A-Z][\w-]*(?: [A-Z][\w-]*){0,3})")


def read_brief(text: str, name: str = "") -> Brief:
    """Read brief JSON, Markdown or plain text. `name` is the file's path within the project, if there is one.

    A brief may have no features: an interview can ask for them, and `draft_outline` refuses it.
    """
    if len(text) > LARGEST_DOCUMENT:
        raise ApmError(Code.LIMIT_EXCEEDED, "A requirements document may be 2 MB at most. Split it and plan each part.")
    if text.count("\0") > 8:
        raise ApmError(Code.INVALID_ARGUMENT, f"{name or 'The input'} is not text. Save it as Markdown or plain text.")
    text = tidy(text)
    if (fenced := _FENCED.fullmatch(text.strip())) and (fenced[1] or is_json(fenced[2])):  # as copied from a chat
        text = fenced[2]
    brief = read_json(text, name) if is_json(text) else read_saved(text) or _read_document(text)
    if brief.title or brief.key:
        return brief
    # With no title, the path tells this document from others, or failing that its first words do.
    path = PurePosixPath(name.replace("\\", "/"))
    opening = brief.description or " ".join(feature.title for feature in brief.features)
    key = slug(str(path.parent / path.stem) if path.stem else " ".join(fold(opening).split()[:12]))
    return replace(brief, title=name_in(brief.description) or " ".join(tidy(path.stem).split()), key=key)


def name_in(description: str) -> str:
    """Find the product's name in "Harbor is a ..." or "... called Harbor"."""
    opening = plain(description[:400])
    found = _SUBJECT.match(opening) or _CALLED.search(opening)
    return found[1] if found and found[1] not in ("This", "It", "There") else ""


def _read_document(text: str) -> Brief:
    root = parse(text)
    title = _take_title(root)
    sorter = Sorter()
    sorter.add_document(root)
    return sorter.brief(title or _labelled_title(root))


def _take_title(root: Node) -> str:
    """Remove the headings that name the whole document, and give its title."""
    title = ""
    for _ in range(2):
        headings = root.of_kind(Kind.HEADING)
        if not headings:
            break
        first = headings[0]
        name = " ".join(_KIND_OF_DOCUMENT.sub("", first.text).split()).strip(" :：-–—|")
        says_document = name != first.text and (first.level == 1 or not role_of(first.text))
        if not says_document and not _is_title(first, headings):
            break
        place = next(place for place, node in enumerate(root.children) if node is first)
        root.children[place : place + 1] = first.children
        if title := name:
            break
    return title


def _is_title(first: Node, headings: list[Node]) -> bool:
    if role_of(first.text) or phase_mark(first.text) or split_label(first.text)[0]:
        return False
    if len(headings) == 1:
        return first.level == 1 or bool(first.of_kind(Kind.HEADING))
    return not first.of_kind(Kind.ITEM) and (
        not first.children or first.level == 1 or (bool(role_of(headings[1].text)) and len(first.children) < 2)
    )


def _labelled_title(root: Node) -> str:
    for node, _ in zip(root.walk(), range(12), strict=False):
        name, value = split_name(node.text)
        if re.fullmatch(r"(?:product|project)(?: name| title)?|name|title|nome|projeto|produto", fold(name)):
            return plain(value)[:120].strip()
    return ""
