"""The `Plane` port over Plane's REST API, v1."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from apm_errors import ApmError, Code
from apm_plane.adapters import plane_json
from apm_plane.adapters.http_session import Query, Session
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.keys import Key
from apm_plane.domain.model import (
    SOURCE,
    STATE_GROUPS,
    Attachment,
    Comment,
    Group,
    GroupKind,
    Item,
    ItemFields,
    ItemRef,
    Label,
    NamedItem,
    Project,
    Relations,
    State,
    User,
)

T = TypeVar("T")

_ITEMS = "{items}"  # in a path, for whichever of its two names the server knows
_DOCUMENTED_PAGE = 100
_REFUSALS = (
    PlaneCode.PLANE_ROUTE_NOT_FOUND,
    PlaneCode.ISSUE_NOT_FOUND,
    PlaneCode.PLANE_REJECTED,
    Code.PERMISSION_DENIED,
)


class PlaneClient:
    def __init__(self, session: Session, slug: str, web_url: str, reserve: int = 0) -> None:
        self._session = session
        self.slug = slug
        self._web_url = web_url
        self._reserve = reserve
        self._workspace = f"/api/v1/workspaces/{quote(slug, safe='')}"

    def item_url(self, key: str) -> str:
        return f"{self._web_url}/{quote(self.slug)}/browse/{quote(key)}/"

    def seconds_to_wait(self) -> float:
        return self._session.rate_limiter.seconds_to_wait()

    async def api_version(self) -> str:
        try:
            await self._json("GET", "/api/v2/users/me/")
        except ApmError as error:
            return "v1" if error.code in (PlaneCode.PLANE_ROUTE_NOT_FOUND, PlaneCode.ISSUE_NOT_FOUND) else "unknown"
        return "v2"

    async def me(self) -> User:
        with _expecting():
            return plane_json.user(await self._json("GET", "/api/v1/users/me/"))

    async def projects(self) -> list[Project]:
        fields = "id,identifier,name,is_member,member_role,archived_at,default_assignee"
        return await self._all(f"{self._workspace}/projects/", plane_json.project, {"fields": fields})

    async def states(self, project_id: str) -> list[State]:
        def placed(row: plane_json.Json) -> tuple[int, float, State]:
            group = STATE_GROUPS.index(row["group"]) if row["group"] in STATE_GROUPS else -1
            return group, row.get("sequence") or 0, plane_json.state(row)

        rows = await self._all(f"{self._project(project_id)}/states/", placed)
        return [state for *_, state in sorted(rows, key=lambda row: row[:2])]

    async def labels(self, project_id: str) -> list[Label]:
        return await self._all(f"{self._project(project_id)}/labels/", plane_json.label, {"fields": "id,name"})

    async def groups(self, project_id: str, kind: GroupKind) -> list[Group]:
        return await self._all(f"{self._project(project_id)}/{kind}s/", plane_json.group, {"fields": "id,name"})

    async def group_item_ids(self, project_id: str, kind: GroupKind, group_id: str) -> set[str]:
        path = f"{self._project(project_id)}/{kind}s/{quote(group_id, safe='')}/{kind}-issues/"
        return set(await self._all(path, lambda row: str(row["id"]), {"fields": "id"}))

    async def project_members(self, project_id: str) -> list[User]:
        return await self._all(f"{self._project(project_id)}/members/", plane_json.user)

    async def workspace_members(self) -> list[User]:
        return await self._all(f"{self._workspace}/members/", plane_json.user)

    async def item(self, target: Key | ItemRef) -> NamedItem:
        path = f"{self._workspace}/{_ITEMS}/{quote(str(target))}" if isinstance(target, Key) else self._item(target)
        with _expecting():
            row = await self._json("GET", f"{path}/", {"expand": "state,labels,assignees,project"})
            return plane_json.named_item(row)

    async def item_by_external_id(self, project_id: str, source: str, external_id: str) -> Item | None:
        query = {"external_source": source, "external_id": external_id}
        with ignoring(PlaneCode.ISSUE_NOT_FOUND), _expecting():
            return plane_json.item(await self._json("GET", f"{self._project(project_id)}/{_ITEMS}/", query))
        return None

    def item_pages(
        self,
        project_id: str,
        fields: Sequence[str],
        order_by: str = "sequence_id",
        per_page: int = 1000,
        named: Sequence[str] = (),
    ) -> AsyncIterator[list[Item]]:
        query = {"fields": ",".join(dict.fromkeys(["id", *fields])), "order_by": order_by}
        query |= {"expand": ",".join(named)} if named else {}
        return self._pages(f"{self._project(project_id)}/{_ITEMS}/", plane_json.item, query, per_page)

    async def create_item(self, project_id: str, fields: ItemFields) -> Item:
        with _expecting(written=True):
            return plane_json.item(await self._json("POST", f"{self._project(project_id)}/{_ITEMS}/", body=fields))

    async def update_item(self, ref: ItemRef, fields: ItemFields) -> Item:
        with _expecting(written=True):
            return plane_json.item(await self._json("PATCH", f"{self._item(ref)}/", body=fields))

    async def comments(self, ref: ItemRef) -> list[Comment]:
        newest_first = await self._all(f"{self._item(ref)}/comments/", plane_json.comment, {"expand": "actor"})
        return sorted(newest_first, key=lambda comment: comment.created_at)

    async def add_comment(self, ref: ItemRef, html: str, external_id: str = "") -> str:
        external = {"external_source": SOURCE} | ({"external_id": external_id} if external_id else {})
        with _expecting(written=True):
            row = await self._json("POST", f"{self._item(ref)}/comments/", body={"comment_html": html, **external})
            if not row["comment_html"]:
                raise ValueError("the comment is empty")
            return str(row["id"])

    async def update_comment(self, ref: ItemRef, comment_id: str, html: str) -> None:
        path = f"{self._item(ref)}/comments/{quote(comment_id, safe='')}/"
        await self._json("PATCH", path, body={"comment_html": html})

    async def attachments(self, ref: ItemRef) -> list[Attachment]:
        return await self._all(f"{self._item(ref)}/attachments/", plane_json.attachment)

    async def relations(self, ref: ItemRef) -> Relations:
        with _expecting():
            return plane_json.relations(await self._json("GET", self._relations(ref)), ref.project_id)

    async def add_blockers(self, ref: ItemRef, blocker_ids: Sequence[str]) -> set[str]:
        body = {"relation_type": "blocked_by", "issues": list(blocker_ids)}
        with _expecting(written=True):
            return {row["id"] for row in await self._json("POST", self._relations(ref), body=body)}

    async def remove_relation(self, ref: ItemRef, other_id: str) -> bool:
        path, body = f"{self._relations(ref)}remove/", {"related_issue": other_id}
        try:
            return (await self._session.send("POST", path, body=body, reserve=self._reserve)).is_success
        except ApmError as error:
            if error.code not in _REFUSALS:
                raise
            return False

    async def download(self, ref: ItemRef, asset_id: str, max_bytes: int) -> bytes:
        # The documented route for assets answers 500. This one redirects to any asset of the project.
        located = partial(self._session.send, "GET", reserve=self._reserve)
        response = await self._routed(f"{self._item(ref)}/attachments/{asset_id}/", located)
        if not response.next_request:
            raise ApmError(PlaneCode.PLANE_BAD_ANSWER, "Plane did not say where the file is. Open it in Plane.")
        return await self._session.fetch_without_key(response.next_request.url, max_bytes)

    def _project(self, project_id: str) -> str:
        return f"{self._workspace}/projects/{quote(project_id, safe='')}"

    def _item(self, ref: ItemRef) -> str:
        return f"{self._project(ref.project_id)}/{_ITEMS}/{quote(ref.item_id, safe='')}"

    def _relations(self, ref: ItemRef) -> str:
        return f"{self._item(ref)}/relations/".replace(_ITEMS, "work-items")  # they never had the older name

    async def _all(self, path: str, read: Callable[[plane_json.Json], T], query: Query | None = None) -> list[T]:
        return [thing async for things in self._pages(path, read, query or {}) for thing in things]

    async def _pages(
        self, path: str, read: Callable[[plane_json.Json], T], query: Query, per_page: int = 1000
    ) -> AsyncIterator[list[T]]:
        """Give each page. A row that an edit pushed onto the next page as well is given once."""
        seen: set[str] = set()
        cursors: set[str] = set()
        page = await self._page(path, query, per_page)
        while True:
            with _expecting():
                if isinstance(page, list):  # members come bare
                    page = {"results": page}
                things = [read(row) for row in page["results"] if row["id"] not in seen]
                seen.update(row["id"] for row in page["results"])
                cursor = page["next_cursor"] if page.get("next_page_results") else ""  # the last page has one too
                if cursor in cursors:
                    raise ValueError("its pages go round in a circle")
            yield things
            if not cursor:
                return
            cursors.add(cursor)
            page = await self._page(path, {**query, "cursor": cursor}, per_page)

    async def _page(self, path: str, query: Query, per_page: int) -> Any:
        size = min(per_page, self._session.largest_page)
        try:
            return await self._json("GET", path, {**query, "per_page": size})  # a cursor alone gives an empty page
        except ApmError as error:
            if error.code != PlaneCode.PLANE_REJECTED or "per_page" not in error.message or size <= _DOCUMENTED_PAGE:
                raise
        self._session.largest_page = _DOCUMENTED_PAGE
        return await self._page(path, query, per_page)

    async def _json(self, method: str, path: str, query: Query | None = None, body: object = None) -> Any:
        return await self._routed(path, lambda path: self._session.json(method, path, query, body, self._reserve))

    async def _routed(self, path: str, send: Callable[[str], Awaitable[T]]) -> T:
        """Send to `work-items` or, on a server that is older than that name, to `issues`."""
        usual = self._session.items_route
        if _ITEMS not in path:
            return await send(path)
        with ignoring(PlaneCode.PLANE_ROUTE_NOT_FOUND):
            return await send(_named(path, usual))
        other = "issues" if usual == "work-items" else "work-items"
        answer = await send(_named(path, other))
        self._session.items_route = other
        return answer


def _named(path: str, route: str) -> str:
    if route == "issues":
        path = path.replace("/attachments/", "/issue-attachments/")
    return path.replace(_ITEMS, route)


@contextmanager
def _expecting(written: bool = False) -> Iterator[None]:
    """Report JSON that is not in the shape of Plane's."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        message = f"The answer is not what Plane's API gives ({type(error).__name__}). Check PLANE_BASE_URL."
        code = PlaneCode.OUTCOME_UNKNOWN if written else PlaneCode.PLANE_BAD_ANSWER
        raise ApmError(code, message) from None
