"""Reading the commands on a page of the manual, and comparing what they print with what it shows."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

# A time, a commit, a duration, and what the page leaves out of a line.
_VARYING = {
    r"\d\d:\d\d:\d\d": r"\d\d:\d\d:\d\d",
    r"\b[0-9a-f]{10}\b": "[0-9a-f]{10}",
    r"\b\d+s\b": r"(?:\d+m ?)?\d+s",
    "…": ".*",
}


class Step(NamedTuple):
    commands: str
    shown: str = ""
    exit_code: int = 0

    def check(self, printed):
        """A line of only "…" stands for any lines."""
        lines = ("(?:.*\n)*" if line == "…" else f"{_pattern(line)} *\n" for line in self.shown.splitlines())
        assert re.fullmatch("".join(lines), printed), f"{self.commands}\nprints\n{printed}\nand not\n{self.shown}"


def _pattern(line):
    parts = re.split(f"({'|'.join(_VARYING)})", line)
    return "".join(next((any_ for one, any_ in _VARYING.items() if re.fullmatch(one, p)), re.escape(p)) for p in parts)


def steps_of(page):
    """Commands are a block of `sh` with its output in the next of `text`, or follow "$ " in a block of `console`."""
    steps = []
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if fence := re.fullmatch(r"sh(?: exit=(\d+))?", token.info):
            steps.append(Step(token.content, exit_code=int(fence[1] or 0)))
        elif token.info == "text":
            steps[-1] = steps[-1]._replace(shown=token.content)
        elif token.info == "console":
            steps += [Step(*each.split("\n", 1)) for each in re.split(r"(?m)^\$ ", token.content)[1:]]
    return steps
