"""What a brief says to every task. The plan keeps it, since the task service can't see the brief."""

import re
from collections.abc import Iterator

from apm_brief.domain.briefs.brief import Brief, fold, key_of
from apm_brief.domain.documents.tree import Kind, Node, parse, render
from apm_brief.domain.plans.plan import Guidance, Plan

_QUESTIONS = re.compile(
    r"(?:(?:open|unresolved|outstanding|pending|remaining) (?:questions?|issues|points|decisions)\b.*"
    r"|.+ open questions|questions|tbd|to be decided|duvidas|(?:questoes|perguntas|pontos) (?:em )?abert[oa]s?"
    r"|preguntas abiertas)"
)


def news_for(plan: Plan, brief: Brief, *, only_adds: bool = False) -> Guidance | None:
    """Give what the brief states, unless the plan has just that already."""
    stated = {
        "brief": (brief.title or key_of(brief),),
        "constraint": brief.constraints,
        "stack": brief.technologies,
        "non-goal": brief.out_of_scope,
        "question": tuple(_open_questions(brief)),
    }
    items = tuple(dict.fromkeys((kind, text) for kind, texts in stated.items() for text in texts))
    held = plan.guidance.get(key_of(brief), set())
    is_held = held >= set(items) and (only_adds or len(held) == len(items))
    return None if is_held else Guidance(key_of(brief), items, only_adds)


def _open_questions(brief: Brief) -> Iterator[str]:
    for note in brief.notes:
        if _QUESTIONS.fullmatch(heading := fold(note.heading)):
            found = list(_entries(parse(note.text)))
            is_mixed = not heading.startswith("open") and heading.endswith("open questions")  # as with risks
            asked = (text for text in found if "?" in text or not is_mixed)
            yield from (text for text in asked if fold(text) not in ("", "none", "none yet", "n a", "tbd"))


def _entries(section: Node) -> Iterator[str]:
    is_listed = bool(section.of_kind(Kind.ITEM, Kind.TABLE))
    for node in section.children:
        if node.kind is Kind.TABLE:
            yield from (" | ".join(filter(None, row)) for row in node.rows[1:])
        elif node.kind is Kind.HEADING and "?" not in node.text:
            yield from _entries(node)
        elif node.kind is Kind.TEXT and is_listed and "?" not in node.text:
            continue  # it introduces the list
        elif not node.done and not node.text.startswith("~~"):
            yield "\n".join(filter(None, [node.text, render(node.children)]))
