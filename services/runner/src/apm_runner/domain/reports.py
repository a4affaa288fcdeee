"""The lines of an agent's report that have a meaning."""

import re

_MARK = r"^[ \t#*_`]*{}[*_`]*:[*_` \t]*"  # models dress such lines in Markdown


def _after(label: str, report: str) -> str:
    found = re.search(_MARK.format(label) + r"(\S.*)", report, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else ""


def question_in(report: str) -> str:
    return _after("QUESTION", report)


def why_no_change(report: str) -> str:
    return _after("(?i:no changes?(?: (?:is |was |are |were )?needed)?)", report)


def verdict_in(report: str) -> str:
    """Give "approve", "reject", or "" if the reviewer said neither or both."""
    found = set(re.findall(_MARK.format("verdict") + "(approve|reject)", report.lower(), re.MULTILINE))
    return found.pop() if len(found) == 1 else ""


def without_verdict(report: str) -> str:
    """Leave the reviewer's reasons, without a line that has only its decision."""
    line = _MARK.format("verdict") + r"(?:approve|reject)[*_`. \t\r]*$\n?"
    return re.sub(line, "", report, flags=re.MULTILINE | re.IGNORECASE).strip()


def end_of(text: str, most: int) -> str:
    text = text.strip()
    return text if len(text) <= most else "…" + text[1 - most :]
