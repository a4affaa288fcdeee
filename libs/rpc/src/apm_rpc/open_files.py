"""Lets a shared server hold as many connections as its operator allows."""

import sys
from contextlib import suppress

_MOST_OPEN_FILES = 65_536


def allow_many_connections() -> None:
    """A process starts with a soft limit of 1,024 open files, or 256 on macOS, and is meant to raise it if it must."""
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
    while 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a cap below the hard limit that it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
        wanted //= 2
