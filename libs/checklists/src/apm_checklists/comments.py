"""HTML comments, which hold what an author hid from readers, or a template's guidance."""

import re
from textwrap import dedent

# Code comes first, since what looks like a comment is text there.
_CODE_OR_COMMENT = re.compile(
    r"^[ \t]*+(?:[-*+] |\d+[.)] )?(?P<fence>`{3,}+|~{3,}+)[^`\n]*+(?s:.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t\r]*$|\Z)"
    r"|\\[<`]|`[^`\n]*+`"
    r"|^[ \t]*+<!--(?P<block>(?s:.*?))-->(?:[ \t\r]*+\n)?"
    r"|<!--(?P<inline>(?:(?!<!--|\n[ \t\r]*+(?:\n|[-*+#]+ ))(?s:.))*?)-->",
    re.MULTILINE,
)


def without_comments(text: str) -> tuple[str, list[str]]:
    """Give the text that readers see, and what each comment says. One that is never closed is text."""
    said: dict[str, None] = {}

    def take(found: re.Match[str]) -> str:
        comment = found["block"] if found["inline"] is None else found["inline"]
        if comment is None:
            return found[0]
        said[dedent(comment).strip()] = None
        return "" if found[0].endswith("\n") else found[0].partition("<!--")[0]

    closed, end, rest = text.rpartition("-->")
    line, newline, rest = rest.partition("\n")
    return _CODE_OR_COMMENT.sub(take, closed + end + line + newline) + rest, list(filter(None, said))
