"""Where a server with no database keeps the projects that callers know by name."""

import os
from pathlib import Path

ON_A_SERVER = "server:"
"""Starts the location of such a project's plan. Its path would mean nothing to the caller."""


def data_dir() -> Path:
    shared = os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/share"
    return Path(os.environ.get("APM_DATA_DIR") or Path(shared, "agentpm/projects")).expanduser().resolve()


def folder_of(project: str) -> Path:
    """It may not be there until the first write."""
    return data_dir() / project.replace("/", "+")
