"""What a brief says to every task. The plan keeps it, since the task service can't see the brief."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse

from apm_brief.domain.briefs.brief import Brief, fold, statement_of
from apm_brief.domain.briefs.drift import Drift
from apm_brief.domain.briefs.records import BACKGROUND, DIGEST, SET_ASIDE, SOURCE, TICKED, TITLE, UNPLACED, mark_of
from apm_brief.domain.documents import write_brief
from apm_brief.domain.documents.saved import unescape_block
from apm_brief.domain.documents.tree import Kind, Node, parse, render
from apm_brief.domain.plans.plan import Guidance, Plan
from apm_text import shorten

_LONGEST_BACKGROUND = 30_000
_QUESTIONS = re.compile(
    r"(?:(?:open|unresolved|outstanding|pending|remaining) (?:questions?|issues|points|decisions)\b.*"
    r"|.+ open questions|questions|tbd|to be decided|duvidas|(?:questoes|perguntas|pontos) (?:em )?abert[oa]s?"
    r"|preguntas abiertas)"
)
_SETTLED = re.compile(r"(?i)(?:^|[(\[:?.–—-] ?)\**(?:resolved|answered|settled)(?: questions)?\**(?:$|[)\]:,])")
_UNCLEAR = re.compile(r"\[\**NEEDS CLARIFICATION\b")  # spec-kit's mark


def news_for(plan: Plan, drift: Drift, *, only_adds: bool = False) -> tuple[Guidance, ...]:
    """Give what the brief states and the plan's record of it, unless the plan has just that already."""
    brief = drift.brief
    held = plan.guidance.get(brief.key, ())
    told = {
        "constraint": brief.constraints,
        "stack": brief.technologies,
        "non-goal": brief.out_of_scope,
        "question": (*_open_questions(brief), *_marked_unclear(brief)),
    }
    was = [each for each in held if each[0] in told]
    now = [(kind, text) for kind, texts in told.items() for text in texts]
    now = [*was, *now] if only_adds else now
    marks = {mark_of(each) for each in (*drift.current, *drift.passages)} if SET_ASIDE in dict(held) else set()
    earlier_ticks = dict(held).get(TICKED, "").split() if only_adds else ()
    record = {
        TITLE: [dict(held).get(TITLE) or brief.title or brief.key],  # a new title is no change to the plan
        SOURCE: [brief.source or dict(held).get(SOURCE, "")],
        DIGEST: [brief.digest or dict(held).get(DIGEST, "")],
        BACKGROUND: [_background(brief)],
        UNPLACED: [f"{each.title}\n{each.text}" for each in drift.passages],
        SET_ASIDE: [text for kind, text in held if kind == SET_ASIDE and (only_adds or text in marks)],
        TICKED: [" ".join(sorted({*(each.mark for each in drift.ticks), *earlier_ticks}))],
    }
    items = tuple(dict.fromkeys([*now, *((kind, text) for kind, texts in record.items() for text in texts if text)]))
    return () if set(items) == set(held) else (Guidance(brief.key, items, reaches_packets=set(now) != set(was)),)


def _background(brief: Brief) -> str:
    rest = replace(brief, features=(), unplaced=(), constraints=(), technologies=(), out_of_scope=())
    rest = replace(rest, phases=tuple(phase for phase in brief.phases if phase.description))
    rest = rest if brief.features else replace(rest, description="")  # which is then a passage
    body = write_brief(replace(rest, title="", key=""), "markdown").partition("-->")[2]  # which ends the format's mark
    return shorten(unescape_block(body).strip(), _LONGEST_BACKGROUND)


def _open_questions(brief: Brief) -> Iterator[str]:
    for note in brief.notes:
        if _QUESTIONS.fullmatch(heading := fold(note.heading)) and not _SETTLED.search(note.heading):
            found = list(_entries(parse(note.text)))
            is_mixed = not heading.startswith("open") and heading.endswith("open questions")  # as with risks
            asked = (text for text in found if "?" in text or not is_mixed)
            yield from (text for text in asked if fold(text) not in ("", "none", "none yet", "n a", "tbd"))


def _marked_unclear(brief: Brief) -> Iterator[str]:
    """Give each whole line, since a mark such as "[NEEDS CLARIFICATION: how long?]" says little alone."""
    texts = [("", text) for text in (brief.description, *brief.constraints, *brief.technologies)]
    texts += ((note.heading, note.text) for note in brief.unplaced)
    for each in (each for each in brief.features if not each.done):
        statement = statement_of(each)
        texts.append((each.label or each.title, statement) if _UNCLEAR.search(statement) else (each.label, each.title))
    for name, text in texts:
        lines = (line.strip().removeprefix("- ") for line in text.split("\n") if _UNCLEAR.search(line))
        yield from (f"{name}: {line}" if name else line for line in lines)


def _is_settled(node: Node) -> bool:
    """Under a question, the word alone may be one of its options."""
    below = node.children if node.kind is Kind.ITEM or "?" in node.text else ()
    return any(map(_SETTLED.search, [node.text, *(each.text for each in below if ":" in each.text)]))


def _entries(section: Node) -> Iterator[str]:
    is_listed = bool(section.of_kind(Kind.ITEM, Kind.TABLE))
    for node in filterfalse(_is_settled, section.children):
        if node.kind is Kind.TABLE:
            yield from (" | ".join(filter(None, row)) for row in node.rows[1:] if not any(map(_SETTLED.search, row)))
        elif node.kind is Kind.HEADING and "?" not in node.text:
            yield from _entries(node)
        elif node.kind is Kind.TEXT and is_listed and "?" not in node.text:
            continue  # it introduces the list
        elif not node.done and not node.text.startswith("~~"):
            yield "\n".join(filter(None, [node.text, render(node.children)]))
