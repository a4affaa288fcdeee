"""What may be missing since the last release, by the words of the changelog's row about it."""

from fnmatch import fnmatchcase

BREAKS = {
    "Replies to `note`, `release` and `complete` give only": [
        f"apm_work {action} {key}"
        for action in ("claim", "note", "release", "complete")
        for key in ("memory*", "data.task.*", "data.unblocked.*")
    ],
    "`apm_task`'s `status` takes several words": ["apm_task status enum*"],
    "`maxTasks` has no default": ["interview-state *maxTasks. int"],
}


def assert_nothing_is_missing(before, now):
    allowed = [pattern for patterns in BREAKS.values() for pattern in patterns]
    missing = sorted(each for each in set(before) - set(now) if not any(fnmatchcase(each, ok) for ok in allowed))
    assert not missing, "\n".join(missing)
