"""Reading and posting comments."""

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.params import choice, text
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply
from apm_gateway.tools.plane.bridge import CURSOR, KEY, ask, page, plane_tool
from apm_gateway.tools.plane.issue_json import moment, parts

TEXT = text("text")
FORMAT = choice("format", ("text", "markdown"))

LIST_COMMENTS = plane_tool("plane_list_comments", "A Plane item's comments, oldest first.")
ADD_COMMENT = plane_tool("plane_add_comment", "Comment on a Plane item, by default as plain text.", read_only=False)


@LIST_COMMENTS.action(required=[KEY], optional=[CURSOR])
async def list_comments(call: Call) -> Reply:
    found = await ask(call, pb.ListCommentsResponse)
    rows = [
        {"author": comment.author, "created_at": moment(comment.created_at), "text": part}
        | ({"continued": True} if position else {})
        for comment in found.comments
        for position, part in enumerate(parts(comment.text, ROOM_FOR_DATA - 1000))
    ]
    return page(call, rows)


@ADD_COMMENT.action(required=[KEY, TEXT], optional=[FORMAT])
async def add_comment(call: Call) -> Reply:
    added = await ask(call, pb.AddCommentResponse, markdown=call.get(FORMAT) == "markdown")
    return {"created": True, "key": added.key}
