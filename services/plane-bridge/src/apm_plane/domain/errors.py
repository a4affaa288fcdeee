"""The failures that only the Plane bridge has."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from apm_errors import ApmError, Code


class PlaneCode(StrEnum):
    AMBIGUOUS_NAME = "AMBIGUOUS_NAME"
    EXTERNAL_ID_TAKEN = "EXTERNAL_ID_TAKEN"
    GROUP_NOT_FOUND = "GROUP_NOT_FOUND"
    ISSUE_NOT_FOUND = "ISSUE_NOT_FOUND"
    LABEL_NOT_FOUND = "LABEL_NOT_FOUND"
    MEMBER_NOT_FOUND = "MEMBER_NOT_FOUND"
    NOT_A_MEMBER = "NOT_A_MEMBER"
    NOT_ASSIGNABLE = "NOT_ASSIGNABLE"
    NOT_LINKED = "NOT_LINKED"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"
    PLANE_BAD_ANSWER = "PLANE_BAD_ANSWER"
    PLANE_REJECTED = "PLANE_REJECTED"
    PLANE_ROUTE_NOT_FOUND = "PLANE_ROUTE_NOT_FOUND"
    PROJECT_ARCHIVED = "PROJECT_ARCHIVED"
    PROJECT_NOT_FOUND = "PROJECT_NOT_FOUND"
    STATE_NOT_FOUND = "STATE_NOT_FOUND"
    VALUES_DROPPED = "VALUES_DROPPED"
    WORKSPACE_NOT_FOUND = "WORKSPACE_NOT_FOUND"


NO_ACCESS = (Code.PERMISSION_DENIED, PlaneCode.PROJECT_NOT_FOUND, PlaneCode.NOT_A_MEMBER, PlaneCode.PROJECT_ARCHIVED)


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Like `suppress`, by an error's code."""
    try:
        yield
    except ApmError as error:
        if error.code not in codes:
            raise
