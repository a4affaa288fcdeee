"""From a document's text to a brief."""

import re
from dataclasses import replace
from itertools import product
from pathlib import PurePosixPath
from textwrap import dedent

from apm_brief.domain.briefs.brief import Brief, Note, Phase, fold, slug
from apm_brief.domain.documents.brief_json import is_json, read_json
from apm_brief.domain.documents.layout import tidy, without_front_matter
from apm_brief.domain.documents.leftovers import with_comments, with_leftovers
from apm_brief.domain.documents.saved import read_saved
from apm_brief.domain.documents.sections import Sections
from apm_brief.domain.documents.task_lists import features_of
from apm_brief.domain.documents.templates import take_shared, take_stories
from apm_brief.domain.documents.tree import Kind, Node, parse, render
from apm_brief.domain.documents.vocabulary import KIND_OF_DOCUMENT, phase_mark, role_of
from apm_brief.domain.documents.wording import plain, split_label, split_name
from apm_brief.domain.documents.work import Work
from apm_checklists import TaskList, read_task_list
from apm_checklists.comments import without_comments
from apm_checklists.fences import without_open_fences
from apm_checklists.marks import heads_finished_work
from apm_errors import ApmError, Code

LARGEST_DOCUMENT = 2 * 1024 * 1024

_ANY_DOCUMENT = re.compile(r"document|requirements|spec|tasks", re.IGNORECASE)  # file names that name nothing
_ADVICE = re.compile(r"Dependencies|Implementation Strat")
_SKIPPED = "Some entries under this heading did not become tasks. Read them in the document."
_FENCED = re.compile(r"`{3,}(?:markdown|md|text|json)?\n(.*)\n`{3,}", re.DOTALL | re.IGNORECASE)
_SUBJECT = re.compile(r"(?:O |A )?([A-Z][\w.-]*(?: [A-Z][\w.-]*){0,3}) (?:is an?|é uma?|es una?) ")
_CALLED = re.compile(r"\b(?:called|named|chamad[oa]) [\"“']?([A-Z][\w-]*(?: [A-Z][\w-]*){0,3})")


def read_brief(text: str, name: str = "") -> Brief:
    """Read brief JSON, Markdown or plain text. `name` is the file's path within the project, if there is one.

    A brief may have no features: an interview can ask for them, and `draft_outline` refuses it.
    """
    if len(text) > LARGEST_DOCUMENT:
        raise ApmError(Code.LIMIT_EXCEEDED, "A requirements document may be 2 MB at most. Split it and plan each part.")
    if text.count("\0") > 8:
        raise ApmError(
            Code.INVALID_ARGUMENT,
            f"{name or 'The input'} is not text. Give the path of a Markdown, text, .docx or PDF file.",
        )
    text = tidy(text)
    if fenced := _FENCED.fullmatch(text.strip()):  # as copied from a chat
        text = fenced[1]
    brief = read_json(text, name) if is_json(text) else read_saved(text, read_list) or _read_document(text)
    if brief.title or brief.key:
        return brief
    # With no title, the path tells this document from others, or failing that its first words do.
    path = PurePosixPath(name.replace("\\", "/"))
    opening = brief.description or " ".join(feature.title for feature in brief.features)
    key = slug(str(path.parent / path.stem) if path.stem else " ".join(fold(opening).split()[:12]))
    only_phase = brief.phases[0].name if len(brief.phases) == 1 else ""
    by_path = (path.parent.name or only_phase) if _ANY_DOCUMENT.fullmatch(path.stem) else path.stem
    return replace(brief, title=name_in(brief.description) or " ".join(tidy(by_path).split()), key=key)


def name_in(description: str) -> str:
    """Find the product's name in "Harbor is a ..." or "... called Harbor"."""
    opening = plain(description[:400])
    found = _SUBJECT.match(opening) or _CALLED.search(opening)
    return found[1] if found and found[1] not in ("This", "It", "There") else ""


def read_list(text: str, phases: tuple[Phase, ...] = ()) -> Brief:
    """Read text that is known to list features. One may name its phase, as in "Search (Growth)"."""
    text, comments = without_comments(text)
    work, root = Work(), parse(text)
    for phase in phases:
        work.phase_named(phase.name, phase.description)
    for node, phase in product(root.of_kind(Kind.ITEM), phases[:50]):
        name = rf"(?:in |phase )?{re.escape(phase.name.partition(':')[0])}"
        node.text, found = re.subn(rf"(?i) \({name}\)|(?:[,:]| [-–—]) {name}(?=,|\.?$)", "", node.text, count=1)
        node.children += [Node(Kind.TEXT, f"Phase: {phase.name}")] * found
    work.add_list(root)
    work.features = work.once_each()
    return with_comments(Sections(Node(Kind.HEADING)).brief(work), comments)


def _read_document(text: str) -> Brief:
    text, front_matter = without_front_matter(dedent(text))
    text, unread = without_open_fences(text)
    text, comments = without_comments(text)
    brief = with_leftovers(_read_sound_document(tidy(text)), text)
    notes = (*brief.notes, Note("Front matter", front_matter)) if front_matter else brief.notes
    brief = replace(brief, notes=notes, unplaced=(*(Note(*each) for each in unread), *brief.unplaced))
    return with_comments(brief, comments)


def _read_sound_document(text: str) -> Brief:
    listed = read_task_list(text)
    if listed and (listed.only_ticks or all(heads_finished_work(each.section or each.title) for each in listed.tasks)):
        listed = None  # only what is finished has a checkbox, so the work is elsewhere
    # Other documents may number things T1, T2 and so on.
    if listed and (not listed.is_spec_kit or re.search(r"\] \W*T\d\d|\A.*\btasks\b", text, re.IGNORECASE)):
        return _read_task_list(listed)
    root = parse(text)
    title = _take_title(root) or _labelled_title(root)
    stated = take_stories(root)
    # spec-kit's earlier template has one story, and so its functional requirements are the tasks.
    shared = take_shared(root) if re.search(r"(?is)# primary user story.*\bFR-\d", text[:100_000]) else []
    brief = Sections(root).brief(stated)
    cites = tuple(dict.fromkeys(each.title for each in shared))
    features = (*(replace(each, cites=cites) for each in brief.features), *shared) if shared else brief.features
    return replace(brief, title=title, features=features)


def _read_task_list(listed: TaskList) -> Brief:
    root = parse(listed.rest.strip("\n"))
    title = _take_title(root)
    advice = []
    if listed.is_spec_kit:  # these have been read for their order, or only advise on the steps
        advice = [node for node in root.children if node.level and _ADVICE.match(node.text)]
        root.children = [node for node in root.children if node not in advice]
    brief = Sections(root).brief(Work())
    brief = replace(brief, notes=(*brief.notes, *(Note(node.text, render(node.children)) for node in advice)))
    told = {fold(note.heading) for note in brief.unplaced}
    skipped = (plain(name) for name in listed.skipped if fold(name) not in told and fold(plain(name)))
    unplaced = [*brief.unplaced, *(Note(name, _SKIPPED) for name in skipped)]
    if listed.backwards:
        unplaced.append(
            Note("Dependencies that name no earlier task", "\n".join(f"- {text}" for text in listed.backwards))
        )
    return replace(brief, title=title, features=features_of(listed.tasks), unplaced=(*unplaced,), form="task list")


def _take_title(root: Node) -> str:
    """Remove the headings that name the whole document, and give its title."""
    title = ""
    for _ in range(2):
        headings = root.of_kind(Kind.HEADING)
        if not headings:
            break
        first = headings[0]
        name = " ".join(" ".join(part.strip(" :：-–—|") for part in KIND_OF_DOCUMENT.split(first.text)).split())
        says_document = name != first.text and (first.level == 1 or not role_of(first.text))
        if not says_document and not _is_title(first, headings):
            break
        place = next(place for place, node in enumerate(root.children) if node is first)
        root.children[place : place + 1] = first.children
        if title := name:
            break
    return title


def _is_title(first: Node, headings: list[Node]) -> bool:
    if role_of(first.text) or phase_mark(first.text) or split_label(first.text)[0]:
        return False
    if len(headings) == 1:
        return first.level == 1 or bool(first.of_kind(Kind.HEADING))
    return not first.of_kind(Kind.ITEM) and (
        not first.children or first.level == 1 or (bool(role_of(headings[1].text)) and len(first.children) < 2)
    )


def _labelled_title(root: Node) -> str:
    for node, _ in zip(root.walk(), range(12), strict=False):
        name, value = split_name(node.text)
        if re.fullmatch(r"(?:product|project)(?: name| title)?|name|title|nome|projeto|produto", fold(name)):
            return plain(value)[:120].strip()
    return ""
