"""How the fake Plane pages, validates and sanitises."""

import math
from datetime import date

from bs4 import BeautifulSoup, Comment

PRIORITIES = ["urgent", "high", "medium", "low", "none"]
_KEPT_DATA = {"data-type", "data-checked", "data-id", "data-name", "data-tight", "data-block-type"}
_KEPT_DATA |= {"data-text-color", "data-background-color", "data-background", "data-logo-in-use"}
_KEPT_DATA |= {"data-emoji-unicode", "data-emoji-url", "data-icon-name", "data-icon-color"}


class Refusal(Exception):  # noqa: N818
    def __init__(self, status, body):
        self.status, self.body = status, body


def forbidden():
    return Refusal(403, {"detail": "You do not have permission to perform this action."})


def missing():
    return Refusal(404, {"error": "The requested resource does not exist."})


def crash():
    return Refusal(500, {"error": "Something went wrong please try again later"})


def trimmed(row, query):
    names = [name for name in query.get("fields", "").split(",") if name]
    return {name: value for name, value in row.items() if name in names or not names}


def paged(rows, query, render=dict, largest=1000):
    size = int(query.get("per_page", largest))
    if size > largest:
        raise Refusal(400, {"detail": f"Invalid per_page value. Cannot exceed {largest}."})
    if size < 1:
        raise crash()
    try:
        _, number, _ = map(int, query.get("cursor", "0:0:0").split(":"))  # the cursor's own size is ignored
    except ValueError:
        raise Refusal(400, {"detail": "Invalid cursor parameter."}) from None
    results = [trimmed(render(row), query) for row in rows[number * size : (number + 1) * size]]
    return {
        "grouped_by": None,
        "sub_grouped_by": None,
        "total_count": len(rows),
        "next_cursor": f"{size}:{number + 1}:0",
        "prev_cursor": f"{size}:{number - 1}:1",
        "next_page_results": (number + 1) * size < len(rows),
        "prev_page_results": number > 0,
        "count": len(results),
        "total_pages": math.ceil(len(rows) / size),
        "total_results": len(rows),
        "extra_stats": None,
        "results": results,
    }


def field_errors(body, creating):
    errors = {}
    if (creating or "name" in body) and not str(body.get("name") or "").strip():
        errors["name"] = ["This field may not be blank." if "name" in body else "This field is required."]
    elif len(body.get("name", "").strip()) > 255:
        errors["name"] = ["Ensure this field has no more than 255 characters."]
    if body.get("priority", "none") not in PRIORITIES:
        errors["priority"] = [f'"{body["priority"]}" is not a valid choice.']
    for name in ("description_html", "assignees", "labels"):
        if body.get(name, ...) is None:
            errors[name] = ["This field may not be null."]
    for name in ("start_date", "target_date"):
        try:
            if body.get(name) is not None:
                date.fromisoformat(body[name])
        except ValueError:
            errors[name] = ["Date has wrong format. Use one of these formats instead: YYYY-MM-DD."]
    return errors


def sanitised(html):
    soup = BeautifulSoup(html, "html.parser")
    elements = soup.find_all(recursive=False)
    has_loose_text = any(text.strip() for text in soup.find_all(string=True, recursive=False))
    has_blocks = soup.find(["p", "div", "ul", "ol", "pre", "table", "blockquote", "h1", "h2", "h3"])
    for gone in [
        *soup.find_all(["script", "iframe", "style"]),
        *soup.find_all(string=lambda s: isinstance(s, Comment)),
    ]:
        gone.extract()
    for tag in soup.find_all():
        tag.attrs = {name: value for name, value in tag.attrs.items() if _is_kept(name, str(value))}
        if tag.name == "a":
            tag["rel"] = "noopener noreferrer"
    text = soup.decode(formatter="minimal").replace("/>", ">").replace("\xa0", "&nbsp;")
    if len(elements) == 1 and not has_loose_text:
        return text
    return f"<div>{text}</div>" if has_blocks else f"<span>{text}</span>"


def _is_kept(name, value):
    if name in ("href", "src"):
        return not value.startswith(("javascript:", "data:"))
    return not name.startswith(("on", "data-")) or name in _KEPT_DATA
