"""A service's PostgreSQL database. This module needs no driver, so wiring may import it whichever store it picks."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct

from apm_errors import ApmError, Code

URL_VARIABLE = "APM_DATABASE_URL"
_LONGEST_NAME_BYTES = 1000  # two of them must fit in an index entry


class Schema(Struct, frozen=True):
    """The tables of one service."""

    name: str
    # The SQL scripts that make each store's tables, oldest first. Once released, a script never changes: add another.
    migrations: Mapping[str, Sequence[str]]


def configured_url() -> str:
    """Give the database's URL, checked, or nothing when the stores are files. Ask before importing an adapter."""
    url = os.environ.get(URL_VARIABLE, "").strip()
    if url:
        try:
            from apm_postgres.database import options_in
        except ImportError:
            message = (
                f"{URL_VARIABLE} is set, but the PostgreSQL driver is missing. "
                "Install AgentPM again with its extra, as with pipx install --force '.[postgres]' in its checkout, "
                f"or unset {URL_VARIABLE} to use files."
            )
            raise ApmError(Code.NOT_CONFIGURED, message) from None
        options_in(url)
    return url


def check_names(project: str, plan: str = "") -> None:
    """Refuse names that can't be the key of a row."""
    if not project:
        message = (
            "The plans are in PostgreSQL, which knows a project by its name, and this call gave none. "
            "Set APM_PROJECT or give the repository a git remote; over gRPC, set PlanRef.project."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message)
    if any("\0" in name or len(name.encode()) > _LONGEST_NAME_BYTES for name in (project, plan)):
        message = f"The name of a project or plan has at most {_LONGEST_NAME_BYTES:,} bytes, and no NUL. Use another."
        raise ApmError(Code.INVALID_ARGUMENT, message)
