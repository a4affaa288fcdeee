"""Work items as replies show them."""

from collections.abc import Iterator

from google.protobuf.timestamp_pb2 import Timestamp

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, size_of, those_that_fit


def issue_row(issue: pb.Issue) -> Reply:
    return {
        "key": issue.key,
        "title": issue.title,
        "project": issue.project,
        "state": issue.state or None,
        "state_group": issue.state_group or None,
        "priority": issue.priority,
        "assignees": list(issue.assignees),
        "labels": list(issue.labels),
        "start_date": issue.start_date or None,
        "target_date": issue.target_date or None,
        "created_at": moment(issue.created_at),
        "updated_at": moment(issue.updated_at),
        "url": issue.url,
    }


def whole_issue(issue: pb.Issue, start: int = 0, relatives: Reply | None = None) -> Reply:
    """A description that is too long for one reply comes in parts, through plane_get_issue's cursor."""
    images = {"images": [image_row(image) for image in issue.images]} if issue.images else {}
    row = issue_row(issue) | (relatives or {})
    part = next(parts(issue.description[start:], max(ROOM_FOR_DATA - size_of(row | images), 5000)))
    end = start + len(part)
    return row | {"description": part} | images | ({"next_cursor": str(end)} if end < len(issue.description) else {})


def relatives_json(found: pb.GetIssueResponse) -> Reply:
    """Only those that it has. What does not fit is counted."""
    data: Reply = {"parent": _relative_row(found.parent)} if found.HasField("parent") else {}
    for name, relatives, unread in (
        ("children", found.children, 0),
        ("blockers", found.blockers, found.unread_blockers),
    ):
        rows = those_that_fit(map(_relative_row, relatives), ROOM_FOR_DATA // 3)
        data |= {name: rows, f"more_{name}": len(relatives) - len(rows) + unread}
    return {name: value for name, value in data.items() if value}


def _relative_row(relative: pb.Relative) -> Reply:
    return {"key": relative.key, "title": relative.title, "state": relative.state, "state_group": relative.state_group}


def image_row(image: pb.Image) -> Reply:
    return {"n": image.number, **({"src": image.external_url} if image.external_url else {})}


def parts(text: str, room: int) -> Iterator[str]:
    """Split text into one part or more, each within `room` characters as JSON."""
    while True:
        part = text[:room]
        while (size := size_of(part)) > room:
            part = part[: len(part) * room // size]
        yield part
        if not (text := text[len(part) :]):
            return


def moment(stamp: Timestamp) -> str:
    return stamp.ToDatetime().isoformat(timespec="seconds") + "Z"
