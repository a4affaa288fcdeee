"""What a search of the web found."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Source:
    title: str
    url: str


@dataclass(frozen=True, slots=True)
class Research:
    findings: str
    sources: tuple[Source, ...] = ()

    def as_text(self) -> str:
        return self.cited_in(self.findings)

    def cited_in(self, text: str) -> str:
        """Add to a text the sources that it does not name yet."""
        missing = [f"- {source.title}: {source.url}" for source in self.sources if source.url not in text]
        return "\n".join([f"{text}\n\nSources:".lstrip(), *missing]) if missing else text
