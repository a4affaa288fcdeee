"""Text and Markdown as the HTML of Plane's editor. Plane stores comments as they come, so all escaping is done here."""

import re
from functools import cache
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # PostgreSQL or Plane's HTML parser refuses them
_MAX_DEPTH = 32  # the time for a run of open brackets grows with this
_TASK_LIST = '<ul data-type="taskList">'


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", re.sub("\r\n?", "\n", text))


def text_to_html(text: str) -> str:
    """Make each line a paragraph."""
    lines = storable(text).strip("\n").split("\n")
    return "".join(f"<p>{escape(line, quote=False) if line.strip() else ''}</p>" for line in lines)


def inline_markdown_to_html(text: str) -> str:
    html: str = _markdown().renderInline(text)
    return html.replace("<br>\n", "<br>")


def markdown_to_html(text: str) -> str:
    """Render GitHub Flavored Markdown, with raw HTML left as text."""
    markdown = _markdown()
    tokens = markdown.parse(storable(text))
    if any(token.level >= _MAX_DEPTH - 1 for token in tokens):  # the parser drops what lies deeper
        return text_to_html(text)
    html: str = markdown.renderer.render(_with_editor_lists(tokens), markdown.options, {})
    # The editor keeps white space, so a line break between tags would show. Code has its own < escaped.
    return re.sub(r"(?<=>)\n(?=<)|(?<=<br>)\n|\n(?=</code></pre>)", "", html).strip()


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

    options = {"html": False, "xhtmlOut": False, "breaks": True, "tasklists": True, "strikethrough_single_tilde": True}
    return MarkdownIt("js-default", {**options, "maxNesting": _MAX_DEPTH}).use(gfm_autolink_plugin)


def _with_editor_lists(tokens: list["Token"]) -> list["Token"]:
    """Rewrite lists for the editor, where a list has checkboxes on all of its items or on none."""
    from markdown_it.token import Token

    lists: list[_List] = []
    rewritten = []
    for token in tokens:
        token.hidden = False  # the editor wants paragraphs in tight lists too
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                lists.append(_List(token.tag, int(token.attrs.get("start", 1))))
                continue
            case "bullet_list_close" | "ordered_list_close":
                html = lists.pop().end()
            case "list_item_open":
                html = lists[-1].start_item(token.meta.get("checked"))
            case "list_item_close":
                html = lists[-1].end_item()
            case _:
                rewritten.append(token)
                continue
        rewritten.append(Token("html_block", "", 0, content=html))
    return rewritten


class _List:
    """Writes one Markdown list as runs of plain items and runs of checkboxes."""

    def __init__(self, tag: str, number: int) -> None:
        self._tag = tag
        self._number = number
        self._in_tasks: bool | None = None

    def start_item(self, checked: bool | None) -> str:
        html = ""
        if self._in_tasks != (checked is not None):
            start = f' start="{self._number}"' if self._tag == "ol" and self._number != 1 else ""
            html = self.end() + (f"<{self._tag}{start}>" if checked is None else _TASK_LIST)
            self._in_tasks = checked is not None
        self._number += 1
        if checked is None:
            return f"{html}<li>"
        box = '<input type="checkbox" checked="checked">' if checked else '<input type="checkbox">'
        item = f'<li data-type="taskItem" data-checked="{str(checked).lower()}">'
        return f"{html}{item}<label>{box}<span></span></label><div>"

    def end_item(self) -> str:
        return "</div></li>" if self._in_tasks else "</li>"

    def end(self) -> str:
        return {None: "", True: "</ul>", False: f"</{self._tag}>"}[self._in_tasks]
