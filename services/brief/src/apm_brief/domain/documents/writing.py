"""Writing a brief so that `read_brief` gives it back."""

from collections.abc import Callable, Iterator
from urllib.parse import quote

from apm_brief.domain.briefs.brief import Brief, Feature
from apm_brief.domain.documents.brief_json import FORMAT_VERSION, write_json
from apm_brief.domain.documents.saved import ATTRIBUTE, LISTS
from apm_errors import ApmError, Code
from apm_text import escape_block, escape_inline, strip_controls

FORMATS = ("json", "markdown", "text")


def write_brief(brief: Brief, format: str) -> str:
    """Write a brief in one of FORMATS. In Markdown, a `## Tasks` section may be added after it: reading skips it."""
    mark = f"AgentPM brief, format {FORMAT_VERSION}" + (f", key {quote(brief.key, safe='')}" if brief.key else "")
    if format == "json":
        return write_json(brief)
    if format == "markdown":
        sections = _sections(brief, escape_inline, escape_block)
        parts = [part for level, name, body in sections for part in (f"{'#' * level} {name}".rstrip(), body)]
        parts.insert(1, f"<!-- {mark} -->")
    elif format == "text":
        sections = _sections(brief, lambda line: " ".join(strip_controls(line).split()), strip_controls)
        parts = [f"{'=' * level} {name} {'=' * level}\n{_indent(body)}".rstrip() for level, name, body in sections]
        parts.insert(0, mark)
    else:
        raise ApmError(Code.INVALID_ARGUMENT, f"A brief can be written as {', '.join(FORMATS)}, not {format!r}.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _sections(
    brief: Brief, inline: Callable[[str], str], block: Callable[[str], str]
) -> Iterator[tuple[int, str, str]]:
    yield 1, inline(brief.title), block(brief.description)
    for heading, field in LISTS.items():
        if listed := getattr(brief, field):
            yield 2, heading, "\n".join(_bullet(block(entry)) for entry in listed)
    if brief.timeline:
        yield 2, "Timeline", block(brief.timeline)
    if brief.phases:
        yield 2, "Phases", ""
        yield from ((3, inline(phase.name), block(phase.description)) for phase in brief.phases)
    if brief.features:
        yield 2, "Features", ""
        for feature in brief.features:
            yield from _feature(feature, inline, block)
    for heading, passages in (("Unplaced", brief.unplaced), ("Notes", brief.notes)):
        if passages:
            yield 2, heading, ""
            yield from ((3, inline(note.heading), block(note.text)) for note in passages)


def _feature(
    feature: Feature, inline: Callable[[str], str], block: Callable[[str], str]
) -> Iterator[tuple[int, str, str]]:
    attributes = [
        ("Id", feature.label),
        ("Area", feature.area),
        ("Phase", feature.phase),
        ("Priority", feature.priority),
        ("Status", "done" if feature.done else "started" if feature.started else ""),
        ("Kind", "requirement" if feature.cited_only else ""),
        *(("Cites", label) for label in feature.cites),
        *(("Depends on", name) for name in feature.depends_on),
    ]
    stated = "\n".join(f"- {name}: {inline(value)}" for name, value in attributes if value)
    description = block(feature.description)
    # A description that looks like an attribute goes under a heading of its own.
    apart = ATTRIBUTE.match(description)
    yield 3, inline(feature.title), stated if apart else f"{stated}\n\n{description}".strip()
    if apart:
        yield 4, "Description", description
    if feature.items:
        steps = (f"{item.checkbox} {inline(item.title)}\n\n{block(item.text)}" for item in feature.items)
        yield 4, "Steps", "\n".join(_bullet(step.strip()) for step in steps)
    if feature.details:
        yield 4, "Details", block(feature.details)
    if feature.acceptance:
        yield 4, "Acceptance criteria", "\n".join(_bullet(block(criterion)) for criterion in feature.acceptance)


def _indent(text: str) -> str:
    return "\n".join(f"  {line}".rstrip() for line in text.split("\n"))


def _bullet(text: str) -> str:
    return "-" + _indent(text)[1:]
