"""Keeps a server's paths from callers who are not on its disk.

The rule is for what the server says itself: errors, warnings and a plan's location. Users' own text is left alone.
"""

import logging
import os
import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from apm_contracts.common.v1.common_pb2 import PlanInfo, Remedy, Warning
from apm_contracts.operations.v1.operation_pb2 import Failure, Operation
from apm_errors import ApmError
from apm_rpc.methods import parts_in

log = logging.getLogger(__name__)

T = TypeVar("T")

_OWN_WORDS = tuple(kind.DESCRIPTOR.full_name for kind in (PlanInfo, Warning, Remedy, Operation, Failure))
_FOLDER_VARIABLES = ("APM_DATA_DIR", "XDG_DATA_HOME", "LOCALAPPDATA", "HOME")


def without_paths(value: T) -> T:
    """Cut each of this machine's paths down to its last part, in text or in JSON values."""
    if isinstance(value, str):
        return cast(T, _path().sub(_hidden, value))
    if isinstance(value, dict):
        return cast(T, {key: without_paths(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return cast(T, list(map(without_paths, value)))
    return value


def error_without_paths(error: ApmError) -> ApmError:
    return ApmError(error.code, without_paths(error.message), *error.remedies, **without_paths(error.details))


def hide_paths_in(response: Any) -> None:
    for part in parts_in(response, _OWN_WORDS):
        for field, value in part.ListFields():
            if isinstance(value, str):
                setattr(part, field.name, without_paths(value))


@cache
def _path() -> re.Pattern[str]:
    """A path starts with a top folder of this machine, unlike /api/users. Only a known folder may hold a space."""
    tops = [r"[A-Za-z]:(?=\\)"] if os.name == "nt" else [re.escape(str(each)) for each in Path("/").iterdir()]
    named = (os.path.realpath(os.environ.get(variable, "")) for variable in _FOLDER_VARIABLES)
    starts = "|".join([*(re.escape(folder) for folder in named if " " in folder), *tops])
    return re.compile(rf"""(?<![\w./~-])(?:{starts})(?![\w-])(?:[/\\]+([^\s/\\'"`,:;)]+))*""")


def _hidden(path: re.Match[str]) -> str:
    log.info("hid a path from the caller", extra={"path": path[0]})
    return f"<server>/{path[1] or ''}"
