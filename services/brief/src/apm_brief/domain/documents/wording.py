"""Reading one line of a document: its id, its name, its sentences, and a title short enough for a task."""

import re
from typing import NamedTuple

from apm_brief.domain.briefs.brief import Priority, fold
from apm_brief.domain.documents.vocabulary import is_priority, phase_mark, priority_of
from apm_checklists.marks import USER_STORY

LONGEST_TITLE = 96
# Titles and labels come from the start of a text, which bounds the work of each pattern.
_HEAD = 600

_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\(([^()\s]{0,400})\)")
_MARKUP = re.compile(
    r"`([^`]{1,200})`|\\([^\w\s]|_)|\*\*|~~|(?<!\w)__|__(?!\w)|(?<![\w*])[*_]([^*_\s][^*_]{0,200})(?<=\S)[*_](?![\w*])"
    r"|</?(?:b|i|em|strong|u|br) ?/?>"
)
_PICTURE = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u2300-\u23ff\ufe0f\u200d\u20e3]"
# Any other picture may say something, as the stars of a rating do.
_ORNAMENT = re.compile(rf"^([\d. ]{{0,12}})(?:{_PICTURE} ?)+|(?<![:：]) {_PICTURE}{{1,2}}(?=(?: MVP)?$)")
_NUMBER = re.compile(r"(\d{1,3}(?:\.\d{1,3})+|\d{1,3}(?=[.)])|[IVX]{1,4}(?=\.))[.)]? +(?:[-–—] )?")
# What the templates call a story or a requirement, in the languages that they are often filled in.
STORY_WORDS = f"{USER_STORY}|requirement|requisito|requerimiento|exigence|anforderung|требование|要件|需求|요구 ?사항"
_LABEL = re.compile(
    rf"\[?((?i:{STORY_WORDS}|feature|epic|task|story|module|use case|funcionalidade|tarefa|[eé]pico)"
    r" ?#?\d{1,4}(?:\.\d{1,3})*|(?i:n?fr|rn?f|req|us|uc)[-_ ]?\d{1,6}(?:\.\d{1,3})*[a-z]?|T\d{3}"
    r"|(?!(?:UTF|SHA|ISO|GPT|AES|RFC|TLS)-)[A-Z]{1,5}(?:-[A-Z]{1,6})?-\d{1,6}(?:\.\d{1,3})*|N?FR-[A-Z]{1,6}\d{1,4}"
    r"|(?i:[fretu])\d{1,4}(?:\.\d{1,3})*(?=[\]:.]| [-–—]))\]?(?: ?[:：.)–—-] ?| |$)"
)
_KIND = re.compile(r"(?i)(?:feature|epic|story|task|requirement|capability|module|funcionalidade)(?: name)?: ")
_BOLD_LEAD = re.compile(r"[^\w*]{0,4}(?:\*\*|__)(.{1,160}?)(?:\*\*|__)( ?\([^()]{1,60}\))?(.*)", re.DOTALL)
_SEPARATOR = re.compile(r":(?: |$)| [-–—]{1,2} |：")
_ASIDE = re.compile(r"(?:(?: |^)[(\[]| ?（)([^()（）\[\]]{1,200})[)）\]]")
_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bex\.) +(?![a-z])")
_STORY = re.compile(
    r"(?:as an? |as the |como ).{1,120}?,? (?:I (?:want|need|would like|'d like|can|should be able)(?: to)?"
    r"(?: be able to)?|I|(?:eu )?(?:quero|preciso|gostaria de|desejo|quiero)(?: poder)?) (.+?)"
    r"(?:,? (?:so that|so I|so we|in order to|because|para que|para poder|de modo que) .*)?$",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"(?:(?:also|finally|then|first|next|later|in addition|additionally|além disso|por fim),? )?"
    r"(?:(?:(?:the|a|an|each|every|our|this) )?(?:system|app|application|tool|service|product|platform|site|server"
    r"|website"
    r"|software|users?|people|it|we|they|you|I) (?:also )?(?:must|shall|should|will|can|needs?(?: to)?|has to|have to"
    r"|wants?(?: to)?)(?: also)?(?: be able to)?(?: (?:allow|let|enable) (?:the |a )?users?(?: to)?)?"
    r"|there (?:must|should|will|needs to) (?:also )?be"
    r"|(?:[oa]s? )?(?:sistema|aplicativo|aplicação|app|plataforma|usuários?) (?:também )?(?:deve(?:m|rá)?|pode(?:m|rá)?"
    r"|precisa)(?: poder| permitir(?: que o usuário)?)?) (?!not\b|never\b|only\b|be\b|ser\b)",
    re.IGNORECASE,
)
_CLAUSE = re.compile(
    r"; |,? (?:so that|because|which|in order to|such as|including|para que|porque) ",
    re.IGNORECASE,
)
_ASKS = re.compile(r"^(?:build|create|add|implement|criar) |\b(?:must|shall|should|can|needs?|want|deve\w*|pode\w*)\b")


class Line(NamedTuple):
    title: str
    # What the title leaves unsaid.
    rest: str = ""
    label: str = ""
    priority: Priority | None = None
    phase: str = ""
    marks: tuple[str, ...] = ()  # the words that gave those two, if only they say so


def plain(text: str) -> str:
    """Remove inline Markdown, and an emoji that begins or ends the text."""
    text = _MARKUP.sub(lambda found: found[1] or found[2] or found[3] or "", _LINK.sub(r"\1", text))
    return " ".join(_ORNAMENT.sub(r"\1", text).split())


def in_words(text: str) -> str:
    """Make text plain, but keep the addresses of its links."""
    return plain(_LINK.sub(r"\1 (\2)", text))


def split_number(text: str) -> tuple[str, str]:
    found = _NUMBER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def heading_name(text: str) -> str:
    return split_number(plain(text[:_HEAD]))[1].rstrip(": ")


def split_label(text: str) -> tuple[str, str]:
    """Part an id such as "FR-3" from what follows it."""
    if found := _LABEL.match(text):
        return found[1], text[found.end() :]
    return "", text[kind.end() :] if (kind := _KIND.match(text)) else text


def split_name(text: str) -> tuple[str, str]:
    """Part "Name: more" or "**Name** more". Without a name, the first part is empty."""
    if bold := _BOLD_LEAD.match(text):
        name, rest = bold[1] + (bold[2] or ""), bold[3].strip()
        if not rest or rest[0] in ":-–—(" or name.endswith((":", ".")) or not rest[0].islower():
            return plain(name).rstrip(":：. "), rest.lstrip(":：-–— ")
    found = _SEPARATOR.search(text, 0, 120)
    if found and found.end() < 120:
        name = plain(text[: found.start()])
        balanced = (
            name.count("(") + name.count("（") == name.count(")") + name.count("）")
            and all(name.count(opening) == name.count(closing) for opening, closing in ("“”", "[]"))
            and not any(text.count(quote, 0, found.start()) % 2 for quote in '`"')
        )
        if balanced and len(_ASIDE.sub("", name).split()) <= 7:
            return name, text[found.end() :].strip()
    return "", text


def read_line(text: str, *, heading: bool = False) -> Line:
    """Take a bullet or a heading apart."""
    label, body = split_label(heading_name(text) if heading else plain(text))
    name, rest = (body, "") if heading else split_name(text)
    if not heading and body != plain(text) and not split_label(f"{name}: ")[1].strip(": "):
        name, rest = split_name(body)  # what looked like a name was the id, or a word such as "Task"
    name, leading = split_label(name)[1], [name] if is_priority(name) else []
    if leading or _STORY.match(body[:_HEAD]) or fold(name) == "breaking":  # OpenSpec's mark is no name
        name, rest = "", plain(rest) if leading and rest else body
    source, marks = _take_marks(name or plain(rest))
    is_as_written = heading and name and len(source) <= LONGEST_TITLE
    title = (_as_title(source) if is_as_written else title_of(source)) or label or body[:LONGEST_TITLE]
    if fold(title) == fold(source):
        rest = rest if name else ""
    elif name:
        rest = f"{name}: {rest}" if rest else name
    rest = text if _LINK.search(text) and _LINK.findall(text) != _LINK.findall(rest) else rest
    stated = [*leading, *reversed(marks), *reversed(_take_marks(plain(rest))[1] if name else ())]
    priority = next((priority_of(mark) for mark in stated if is_priority(mark)), None)
    phase = next((mark for mark in reversed(marks) if not is_priority(mark)), "")
    unsaid = tuple(mark for mark in (*leading, *marks) if mark not in f"{title} {rest}")
    return Line(title.strip(), rest.strip(), label, priority, phase, unsaid)


def _take_marks(text: str) -> tuple[str, list[str]]:
    """Part a text from the priorities and phases that it is marked with."""
    marks = []

    def take(found: re.Match[str]) -> str:
        kept = []
        for part in re.split(r"[,;] ", found[1]):
            # The word for priority may be in any language.
            if is_priority(part := re.sub(r"^\w+[:：] ?(?=P\d$)", "", part)) or phase_mark(part) == fold(part) != "":
                marks.append(part)
            elif not re.fullmatch(r"P|US\d+", part, re.IGNORECASE):
                kept.append(part)
        return found[0].replace(found[1], ", ".join(kept)) if kept else ""

    text = _ASIDE.sub(take, text).strip()
    parts = _SEPARATOR.split(text)
    if len(parts) > 1 and is_priority(parts[-1]):
        return text[: -len(parts[-1])].rstrip(" :-–—"), [*marks, parts[-1]]
    return text, marks


def title_of(text: str) -> str:
    """Make a short title of a plain name or sentence."""
    title = next(iter(sentences(text[:_HEAD])), "")
    if story := _STORY.match(title):
        title = re.sub(r"\b(?:my|our) (?!own)|^(?:the (?:system|app|application) to|an?|the) ", "", story[1])
    elif preamble := _PREAMBLE.match(title):
        title = re.sub(r"\b(?:their|your) (?!own)|^(?:an?|the) ", "", title[preamble.end() :])
    title = re.sub(r"(?i),? \(?(?:depends on|depende de|blocked by) .*| \((?:after|requires|needs) .*", "", title)
    if len(title) > LONGEST_TITLE // 2:
        title = next((title[: cut.start()] for cut in _CLAUSE.finditer(title) if cut.start() >= 16), title)
    if len(title) > LONGEST_TITLE:
        title = title[: LONGEST_TITLE - 1].rsplit(" ", 1)[0] + "…"
    return _as_title(title)


def _as_title(text: str) -> str:
    title = text.lstrip(" ,:;").rstrip(" .,:;。：")
    first = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first.replace("-", "").isalpha() and first.islower() else title


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def asks(sentence: str) -> bool:
    return bool(_ASKS.search(fold(sentence[:_HEAD])))


def enumeration(text: str) -> list[str]:
    """Part "a, b (c, d) and e" into its members. Text with no comma or semicolon is one member."""
    masked = _ASIDE.sub(lambda found: "_" * len(found[0]), text)
    separator = "; " if "; " in masked else ", "
    cuts = [found.span() for found in re.finditer(separator, masked)]
    joined = r" (?:and|e|y) "
    if cuts and separator == ", " and not re.match(joined, masked[cuts[-1][1] - 1 :]):
        cuts += [found.span() for found in re.compile(joined).finditer(masked, cuts[-1][1])][:1]
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    members = (text[start:end].lstrip().rstrip(" .") for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [member for member in (re.sub(r"^(?:and|e|y) ", "", member) for member in members) if member]
