"""A PDF's text as Markdown. The format has no headings or lists, only larger type, indentation and dots."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTComponent, LTContainer, LTCurve, LTPage, LTTextLine

_LIGATURE = re.compile("[\ufb00-\ufb06]")
_MARGIN = 60  # points from the page's edge


class _Line(NamedTuple):
    text: str
    size: int
    left: float
    right: float
    gap: float  # to the line above, which the first on a page lacks
    margin: int  # its height on the page, if it is in the top or bottom margin


def pdf_pages(content: bytes, most: int) -> list[str]:
    logging.getLogger("pdfminer").setLevel(logging.CRITICAL)  # it logs each flaw that it works round
    layout = LAParams(char_margin=100, boxes_flow=None, all_texts=True)  # whole lines, as in one column
    pages = [list(_lines(page)) for page in extract_pages(BytesIO(content), maxpages=most, laparams=layout)]
    pages = _without_running_heads(pages)
    sizes: Counter[int] = Counter()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > body), reverse=True)
    margin = min((line.left for page in pages for line in page), default=0)
    edge = max((line.right for page in pages for line in page if line.size == body), default=0)

    def written(line: _Line, above: _Line) -> str:
        if line.size in larger:
            return f"{'#' * min(larger.index(line.size) + 1, 6)} {line.text}"
        # A line that filled the column goes on in the next, even at double spacing or on the next page.
        is_full = above.right - margin > 0.8 * (edge - margin) and not above.text.endswith(".")
        is_apart = (not is_full or 2 * body < line.gap < math.inf) and line.gap > line.size / 2
        return "\n" * is_apart + " " * round(2 * (line.left - margin) / (body or 1)) + line.text

    lines = [line for page in pages for line in page]
    texts = map(written, lines, [*lines[:1], *lines])
    return ["\n".join(islice(texts, len(page))) for page in pages]


def _without_running_heads(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Leave out what most pages have at one place in a margin. It would become a task, or a part of one's title."""

    def form(line: _Line) -> tuple[int, str]:
        return line.margin, re.sub(r"\d+", "0", line.text)

    seen = Counter(each for page in pages for each in {form(line) for line in page if line.margin})
    running = {each for each, count in seen.items() if count > max(len(pages) / 2, 1)}
    # Numbered headings look alike too, but are in larger type than the text under them.
    sizes = [Counter(line.size for line in page for _ in line.text) for page in pages]
    kept = (
        [line for line in page if form(line) not in running or line.size > size.most_common(1)[0][0]]
        for page, size in zip(pages, sizes, strict=True)
    )
    return [[*(first._replace(gap=math.inf) for first in page[:1]), *page[1:]] for page in kept]


def _parts(item: LTComponent) -> Iterator[LTComponent]:
    if isinstance(item, LTContainer) and not isinstance(item, LTTextLine):
        yield from (part for child in item for part in _parts(child))
    else:
        yield item


def _lines(page: LTPage) -> Iterator[_Line]:
    parts = list(_parts(page))
    # Browsers draw their bullets.
    dots = [part for part in parts if isinstance(part, LTCurve) and 2 < part.width < 7 and 2 < part.height < 7]
    above = math.inf
    for line in sorted((part for part in parts if isinstance(part, LTTextLine)), key=lambda line: (-line.y0, line.x0)):
        letters = [each for each in line if isinstance(each, LTChar) and each.get_text().strip()]
        if not letters:
            continue
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), line.get_text().strip())
        size, left = round(min(each.size for each in letters)), letters[0].x0
        dot = next((dot for dot in dots if line.y0 < dot.y0 < line.y1 and 0 < left - dot.x0 < 2 * size), None)
        margin = round(line.y0) if min(line.y0 - page.y0, page.y1 - line.y1) < _MARGIN else 0
        yield _Line(f"- {text}" if dot else text, size, dot.x0 if dot else left, line.x1, above - line.y1, margin)
        above = line.y0
