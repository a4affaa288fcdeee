"""Inputs for the readers of plans and of other tools' files: loosely typed records, and damage to real samples."""

import json

from hypothesis import strategies as st

TEXTS = st.sampled_from(
    ["", " ", "A", "B", "Ação “rápida”", 'a": "b', "a\nb", "\u2028", "\0", "😀", "<<<<<<< x", "1,2"]
)
IDS = st.sampled_from([1, 2, 3, "1", "2", "3", " 2", "1.1", "1.2", "2.1", 1.1, 2.0, "a", "a.b", ".", "", None, 0, -1])
WORDS = st.sampled_from(["done", "pending", "In Progress", "closed", "blocked", "high", "critical", "tombstone", 2, ""])
KEYS = st.sampled_from(["id", "title", "Title", "tasks", "subtasks", "apm", "text", "status", "x", "", "é"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.sampled_from([10**30, 1e100]) | IDS | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)
# What editors, merges and models leave behind.
SPLINTERS = [*'{}[]",:\\\n\r\t #*`|-\0\x1a\ufeff\xa0', "\\ud83d", "NaN", "1e999", "null", "---\n", "```\n", "=======\n"]


def mostly(usual):
    """A field is nearly always of the usual kind, or no file would get past the first check."""
    return st.integers(0, 19).flatmap(lambda roll: ANYTHING if roll == 7 else usual)


def records(**fields):
    """Objects that have some of these fields, in any order."""
    pairs = st.one_of([st.tuples(st.just(key), mostly(value)) for key, value in fields.items()])
    return st.lists(pairs, max_size=len(fields)).map(dict)


def identified(ids, rest):
    return st.builds(lambda name, fields: {"id": name} | fields, ids, rest)


def few(items, least=0):
    return st.lists(items, min_size=least, max_size=4)


MOMENTS = TEXTS | st.sampled_from(["2026-01-02T03:04:05Z", "2026-01-02", "0001-01-01T00:00:00+23:00"])
KINDS = st.sampled_from(["note", "completion", "question", "parked", "answer", "approval", "landing", "x"])
AWAITED = few(st.sampled_from(["landing", "approval", "x"]))
GLOBS = TEXTS | st.sampled_from(["src/**", "src/*.{js,ts}", "[", "a\\b"])
OURS = records(
    uid=st.sampled_from("uvw"),
    requirements=few(st.sampled_from(["R1", "R2", "x"])),
    complexity=IDS,
    lastSubtaskId=IDS,
    notes=few(TEXTS | records(kind=KINDS, at=MOMENTS, text=TEXTS, awaits=AWAITED, checkDetail=TEXTS, mood=ANYTHING)),
    attempts=few(records(key=TEXTS, agent=TEXTS, ids=few(IDS), ended=WORDS, failed=st.booleans(), mood=ANYTHING)),
    wordings=few(TEXTS),
    plane=records(
        itemId=TEXTS,
        key=TEXTS,
        baselines=records(title=records(local=TEXTS, remote=TEXTS, x=ANYTHING)),
        assignedTo=TEXTS,
        blockedBy=few(TEXTS),
        due=MOMENTS,
        hasImages=st.booleans(),
    ),
    later=ANYTHING,
)


def tasks(levels=3, **more):
    fields = {"title": TEXTS, "details": TEXTS, "test_strategy": TEXTS, "status": WORDS, "priority": WORDS}
    fields |= {"type": st.sampled_from(["epic", "Bug", "chore"]), "labels": few(TEXTS), "files": few(GLOBS)}
    fields |= {"discoveredFrom": IDS}
    below = {"subtasks": tasks(levels - 1, **more)} if levels > 1 else {}
    return few(identified(IDS, records(**fields, dependencies=few(IDS), owner=ANYTHING, **below, **more)))


REQUIREMENTS = few(records(id=st.sampled_from(["R1", "R2", "x"]), title=TEXTS, text=TEXTS, why=ANYTHING))
STATED = st.sampled_from(["rule", "question", "answer", "source", "x"])
HEADER = records(
    lastId=IDS,
    requirements=REQUIREMENTS,
    guidance=few(TEXTS | records(kind=STATED, text=TEXTS, origin=TEXTS, question=TEXTS, why=ANYTHING)),
    syncRules=few(records(kind=TEXTS, projectId=TEXTS, label=TEXTS, why=ANYTHING)),
    y=ANYTHING,
)
METADATA = records(projectName=TEXTS, version=ANYTHING, apm=HEADER)
PLANS = st.builds(
    lambda listed, rest: {"tasks": listed} | rest, tasks(apm=OURS), records(metadata=METADATA, comment=ANYTHING)
)


@st.composite
def saved(draw, texts):
    """The bytes of a text, as some editor would save it."""
    text = draw(texts).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))


def as_json(values):
    return st.builds(json.dumps, values, indent=st.sampled_from([None, 2, "\t"]), ensure_ascii=st.booleans())


@st.composite
def damaged(draw, text):
    """A sample with a few of its lines dropped, doubled, moved, cut or typed into."""
    lines = text.splitlines(keepends=True)
    for _ in range(draw(st.integers(1, 3))):
        here, there = (draw(st.integers(0, len(lines) - 1)) for _ in range(2))
        line = lines[here]
        cut = draw(st.integers(0, len(line)))
        typed = line[:cut] + draw(st.sampled_from(SPLINTERS)) + line[cut:]
        lines[here] = draw(st.sampled_from(["", line * 2, lines[there], line[:cut], line[cut:], line.upper(), typed]))
    return "".join(lines)
