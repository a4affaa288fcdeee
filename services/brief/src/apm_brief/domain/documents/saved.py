"""Reading a brief that `write_brief` wrote as Markdown or text, and that someone may have edited since."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from apm_brief.domain.briefs.brief import Brief, Feature, Item, Note, Phase, fold
from apm_brief.domain.documents.brief_json import refuse_newer
from apm_brief.domain.documents.leftovers import with_comments
from apm_brief.domain.documents.vocabulary import priority_of
from apm_brief.domain.documents.wording import plain, title_of
from apm_checklists.comments import without_comments

LISTS = {
    "Goals": "goals",
    "Stakeholders": "stakeholders",
    "Constraints": "constraints",
    "Technologies": "technologies",
    "Out of scope": "out_of_scope",
}
ATTRIBUTE = re.compile(r"[-*] (Id|Area|Phase|Priority|Status|Kind|Cites|Depends on): (.*)\n?", re.IGNORECASE)

_MARK = re.compile(
    r"^(<!-- )?AgentPM brief, format (\d{1,6})(?:, key (\S+))?(?: -->)?$\n?", re.MULTILINE | re.IGNORECASE
)
_FENCE = re.compile(r"(`{3,})[\w+#.-]*")
_LIST_FIELDS = {fold(heading): name for heading, name in LISTS.items()}


@dataclass(slots=True)
class _Section:
    level: int
    name: str
    lines: list[str] = field(default_factory=list)
    children: list["_Section"] = field(default_factory=list)

    @property
    def body(self) -> str:
        return "\n".join(self.lines).strip()


def read_saved(text: str, read_list: Callable[[str], Brief]) -> Brief | None:
    """Give None for any text but a saved brief. `read_list` reads the features that someone added as bullets."""
    mark = _MARK.search(text)
    if not mark or text[: mark.start()].strip().count("\n"):
        return None
    refuse_newer(int(mark[2]))
    text = text[: mark.start()] + text[mark.end() :]
    text, comments = without_comments(text) if mark[1] else (text, [])
    reader = _Reader(read_list, _unescape_inline, unescape_block) if mark[1] else _Reader(read_list, _one_line, str)
    brief = reader.brief(_outline(text.split("\n"), markdown=bool(mark[1])))
    return with_comments(replace(brief, key=unquote(mark[3] or ""), form="outline"), comments)


def _outline(lines: list[str], *, markdown: bool) -> _Section:
    path = [_Section(1, "")]
    for line, in_code in _marking_code(lines) if markdown else ((line, False) for line in lines):
        heading = None if in_code else re.fullmatch(r"(#{1,4})(?: (.*))?" if markdown else r"(={1,4}) (.*) \1", line)
        if not heading:
            path[-1].lines.append(line if markdown else line.removeprefix("  "))
        elif len(heading[1]) == 1 and not path[0].name and not path[0].children:
            path[0].name = (heading[2] or "").strip()
        else:
            section = _Section(max(len(heading[1]), 2), (heading[2] or "").strip())
            while path[-1].level >= section.level:
                path.pop()
            path[-1].children.append(section)
            path.append(section)
    return path[0]


def _marking_code(lines: list[str]) -> Iterator[tuple[str, bool]]:
    fence = ""
    for line in lines:
        opening = None if fence else _FENCE.fullmatch(line)
        yield line, bool(fence or opening)
        fence = opening[1] if opening else "" if line == fence else fence


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _unescape_inline(text: str) -> str:
    return _one_line(re.sub(r"\\([^\w\s]|_)", r"\1", text))


def unescape_block(text: str) -> str:
    return "\n".join(
        line if in_code else re.sub(r"(`[^`]+`)|\\([^\w\s])", lambda found: found[1] or found[2], line)
        for line, in_code in _marking_code(text.split("\n"))
    )


def _bullets(section: _Section) -> list[str]:
    bullets: list[list[str]] = []
    for line in section.lines:
        if line[:2] in ("- ", "* ", "+ "):
            bullets.append([line[2:]])
        elif bullets:
            bullets[-1].append(line.removeprefix("  "))
        elif line:
            bullets.append([line])
    return [text for lines in bullets if (text := "\n".join(lines).strip())]


@dataclass(frozen=True, slots=True)
class _Reader:
    read_list: Callable[[str], Brief]
    inline: Callable[[str], str]
    block: Callable[[str], str]

    def brief(self, root: _Section) -> Brief:
        lists: dict[str, list[Any]] = defaultdict(list)
        timeline = ""
        for section in root.children:
            name = fold(section.name)
            if name in _LIST_FIELDS:
                lists[_LIST_FIELDS[name]] += map(self.block, _bullets(section))
            elif name == "timeline":
                timeline = self._whole(section)
            elif name == "phases":
                for part in section.children:
                    phase = self.inline(part.name) or f"Phase {len(lists['phases']) + 1}"
                    lists["phases"].append(Phase(phase, self._whole(part)))
            elif name == "features":
                added = self.read_list(section.body)
                lists["features"] += [*added.features, *map(self._feature, section.children)]
                for kind in ("out_of_scope", "unplaced", "notes"):
                    lists[kind] += getattr(added, kind)
            elif name in ("notes", "unplaced") and not section.body:
                lists[name] += (Note(self.inline(part.name), self._whole(part)) for part in section.children)
            elif name != "tasks":
                lists["notes"].append(Note(self.inline(section.name), self._whole(section)))
        fields: dict[str, Any] = {name: tuple(listed) for name, listed in lists.items()}
        return Brief(self.inline(root.name), self.block(root.body), timeline=timeline, **fields)

    def _whole(self, section: _Section) -> str:
        inner = (f"{self.inline(part.name)}:\n{self._whole(part)}" for part in section.children)
        return "\n\n".join([self.block(section.body), *inner]).strip()

    def _feature(self, section: _Section) -> Feature:
        body, position = section.body, 0
        stated: dict[str, list[str]] = {}
        while attribute := ATTRIBUTE.match(body, position):
            stated.setdefault(attribute[1].lower(), []).append(self.inline(attribute[2]))
            position = attribute.end()
        one = {name: values[-1] for name, values in stated.items()}
        description, details = self.block(body[position:].strip()), []
        items: list[Item] = []
        acceptance: list[str] = []
        for part in section.children:
            match fold(part.name):
                case "description":
                    description = f"{description}\n\n{self.block(part.body)}".strip()
                case "steps":
                    items += map(self._item, _bullets(part))
                case "acceptance criteria":
                    acceptance += map(self.block, _bullets(part))
                case name:
                    details.append(
                        ("" if name == "details" else f"{self.inline(part.name)}:\n") + self.block(part.body)
                    )
        return Feature(
            title=self.inline(section.name) or _title_from(description, *(item.title for item in items)),
            description=description,
            items=tuple(items),
            details="\n\n".join(filter(None, details)).strip(),
            acceptance=tuple(acceptance),
            priority=priority_of(one.get("priority", "")),
            depends_on=tuple(filter(None, stated.get("depends on", ()))),
            phase=one.get("phase", ""),
            area=one.get("area", ""),
            label=one.get("id", ""),
            done=fold(one.get("status", "")) == "done",
            started=fold(one.get("status", "")) == "started",
            cited_only=fold(one.get("kind", "")) == "requirement",
            cites=tuple(filter(None, stated.get("cites", ()))),
        )

    def _item(self, bullet: str) -> Item:
        title, _, text = (re.sub(r"^\[[ xX~]\]\s+", "", bullet) or bullet).partition("\n")
        return Item(self.inline(title), self.block(text.strip()), bullet[:4].lower() == "[x] ", bullet[:4] == "[~] ")


def _title_from(*texts: str) -> str:
    """Name a feature whose heading was left blank."""
    return next(filter(None, (title_of(plain(text)) for text in texts)), "Untitled feature")
