"""Finding, reading, creating and changing work items."""

from msgspec.structs import replace

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.params import Param, choice, identifier, integer, text, text_list
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, those_that_fit
from apm_gateway.toolkit.rpcs import fields_from
from apm_gateway.tools.plane.bridge import CURSOR, KEY, PROJECT, ask, plane_tool
from apm_gateway.tools.plane.issue_json import issue_row, relatives_json, whole_issue

_GROUPS = ("backlog", "unstarted", "started", "completed", "cancelled")
_OPEN_GROUPS = list(_GROUPS[:3])


def _state_groups() -> Param[list[str]]:
    words, group = text_list("state_groups"), choice("", _GROUPS)
    schema = {"type": "array", "items": group.schema}
    return Param(words.name, schema, lambda value: [group.parse(word) for word in words.parse(value)])


def _names(name: str, description: str = "") -> Param[list[str] | None]:
    """Only a real [] empties a list. Some clients send "" for an argument that they mean to leave out."""
    words = text_list(name, description, keeps_empty=True)

    def parse(value: object) -> list[str] | None:
        if not (written := "".join(str(value).split())):
            return None
        if not (names := words.parse(value)) and written != "[]":
            raise ValueError("a list of names, or [] for none")
        return names

    return Param(name, words.schema, parse, keeps_empty=True)


def _date(name: str) -> Param[str]:
    plain = identifier(name, "YYYY-MM-DD")
    return replace(
        plain,
        parse=lambda value: "" if value in (None, "null") else plain.parse(value),
        keeps_empty=True,
        keeps_null=True,
    )


STATE_GROUPS = _state_groups()
LIMIT = integer("limit", "1-200", most=200)
QUERY = text("query", 'Words or "a phrase" in the title or description')
ASSIGNEE = identifier("assignee", 'Name, email or "me"')
TITLE = text("title")
DESCRIPTION = text("description", "Plain text", keeps_empty=True)
STATE = identifier("state")
PRIORITY = choice("priority", ("urgent", "high", "medium", "low", "none"))
ASSIGNEES = _names("assignees", 'Names, emails or "me"; [] is nobody')
LABELS = _names("labels")
START_DATE = _date("start_date")
TARGET_DATE = _date("target_date")
_DETAILS = (DESCRIPTION, STATE, PRIORITY, ASSIGNEES, LABELS, START_DATE, TARGET_DATE)

LIST_MY_ISSUES = plane_tool(
    "plane_list_my_issues",
    "Plane items assigned to me, latest update first. By default the open ones of all projects.",
)
SEARCH_ISSUES = plane_tool("plane_search_issues", "Find a Plane project's items by text, assignee and state group.")
GET_ISSUE = plane_tool("plane_get_issue", "Read a Plane item, with children and blockers.")
CREATE_ISSUE = plane_tool(
    "plane_create_issue",
    "Create a Plane item. State, labels and assignees go by name. Assigned to me by default.",
    read_only=False,
)
UPDATE_ISSUE = plane_tool(
    "plane_update_issue",
    "Change only the given fields of a Plane item. description, assignees and labels replace the old value; "
    'unchanged lines keep formats and images. A date of null or "" clears it.',
    read_only=False,
    destructive=True,
)


@LIST_MY_ISSUES.action(optional=[PROJECT, STATE_GROUPS, LIMIT, CURSOR])
async def list_my_issues(call: Call) -> Reply:
    groups = call.get(STATE_GROUPS) or _OPEN_GROUPS
    return await _search(call, assignee="me", state_groups=groups, limit=call.get(LIMIT, 50))


@SEARCH_ISSUES.action(required=[PROJECT], optional=[QUERY, ASSIGNEE, STATE_GROUPS, LIMIT, CURSOR])
async def search_issues(call: Call) -> Reply:
    return await _search(call, limit=call.get(LIMIT, 30))


@GET_ISSUE.action(required=[KEY], optional=[CURSOR])
async def get_issue(call: Call) -> Reply:
    start = call.get(CURSOR, 0)
    found = await ask(call, pb.GetIssueResponse, with_relatives=not start)
    return whole_issue(found.issue, start, relatives_json(found))


@CREATE_ISSUE.action(required=[PROJECT, TITLE], optional=_DETAILS)
async def create_issue(call: Call) -> Reply:
    return whole_issue((await ask(call, pb.CreateIssueResponse, fields=_fields(call))).issue)


@UPDATE_ISSUE.action(required=[KEY], optional=[TITLE, *_DETAILS])
async def update_issue(call: Call) -> Reply:
    return whole_issue((await ask(call, pb.UpdateIssueResponse, fields=_fields(call))).issue)


async def _search(call: Call, **fields: object) -> Reply:
    found = await ask(call, pb.SearchIssuesResponse, offset=call.get(CURSOR), **fields)
    rows = those_that_fit(map(issue_row, found.issues), ROOM_FOR_DATA)
    end = call.get(CURSOR, 0) + len(rows)
    more = {"next_cursor": str(end)} if end < found.total else {}
    return {"total": found.total, "shown": len(rows), "issues": rows, **more}


def _fields(call: Call) -> pb.IssueFields:
    given = fields_from(call.values, pb.IssueFields)
    given |= {key: pb.Names(names=names) for key, names in given.items() if isinstance(names, list)}
    return pb.IssueFields(**given)
