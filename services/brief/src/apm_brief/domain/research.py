"""What a search of the web found."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Source:
    title: str
    url: str
    number: int = 0  # that the findings cite it by

    @property
    def line(self) -> str:
        return f"- {f'[{self.number}] ' if self.number else ''}{self.title}: {self.url}"


def numbers_cited(text: str) -> set[int]:
    """Read marks such as [1], [web:2] and [3, 4]."""
    marks = re.findall(r"\[((?:[a-z_]+:)?\d{1,9}(?:, ?(?:[a-z_]+:)?\d{1,9})*)\]", text)
    return {int(number) for mark in marks for number in re.findall(r"\d+", mark)}


@dataclass(frozen=True, slots=True)
class Research:
    findings: str
    sources: tuple[Source, ...] = ()

    def as_text(self) -> str:
        return self.cited_in(self.findings)

    def cited_in(self, text: str) -> str:
        """Add to a text the sources that it does not name yet, or cites by a number that it doesn't explain."""
        cited = numbers_cited(text)
        missing = [each.line for each in self.sources if (each.line if each.number in cited else each.url) not in text]
        return "\n".join([f"{text}\n\nSources:".lstrip(), *missing]) if missing else text
