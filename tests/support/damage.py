"""Damage to stored JSON."""

import copy

from hypothesis import strategies as st

ID = "92b32ed1-e382-451b-83dc-ef92be0378cb"
MOMENTS = ["~9999-12-31T23:59:59+00:00", "0001-01-01T00:00:00+23:00", "~2026-01-01", "~", "unknown", "unread"]
words = st.sampled_from(["", " ", "..", "a/b", ID, "agreed", "dropped", "disputed", "blocked_by", *MOMENTS])
words |= st.text(max_size=5)
values = words | st.sampled_from([None, 0, -1, 1e300, True, [], {}, [""], {"local": 1}])
REMOVED = object()


def places(value, path=()):
    """The path of everything inside a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def damaged(original, position, value):
    paths = list(places(holder := copy.deepcopy(original)))
    *parents, last = position if isinstance(position, tuple) else paths[position % len(paths)]
    inner = holder
    for key in parents:
        inner = inner[key]
    if value is REMOVED:
        del inner[last]
    else:
        inner[last] = value
    return holder
