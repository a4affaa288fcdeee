"""The names that projects have on a server."""

import re

from apm_errors import ApmError, Code
from apm_text import shorten

_NAME = re.compile(r"[a-z0-9][a-z0-9._~-]*(/(?!\.\.?(/|$))[a-z0-9._~-]+)*")
_LONGEST = 200


def project_name(given: str) -> str:
    """Check a name, and give it in lower case."""
    name = given.strip().lower()
    if not name:
        message = "The call names no project. Set APM_PROJECT or git's agentpm.project; over gRPC, set plan.project."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    if len(name) > _LONGEST or not _NAME.fullmatch(name):
        message = (
            f"{shorten(given, 100)!r} can't name a project. Use up to {_LONGEST} letters, digits and . _ ~ - /, "
            "like shop or github.com/acme/shop."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message)
    return name
