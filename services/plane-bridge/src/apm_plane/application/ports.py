"""What the use cases need of Plane."""

from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from apm_plane.domain.keys import Key
from apm_plane.domain.model import (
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


class Plane(Protocol):
    """One workspace, as one API key sees it. Every method fails with an ApmError.

    Plane's 403 gives no reason, and arrives as PERMISSION_DENIED: `Directory.explaining` finds the cause. A write that
    may or may not have happened is OUTCOME_UNKNOWN, and is never repeated here.
    """

    slug: str

    def item_url(self, key: str) -> str: ...

    def seconds_to_wait(self) -> float:
        """Say how much longer the rate limit holds this key's requests back."""

    async def api_version(self) -> str: ...

    async def me(self) -> User: ...

    async def projects(self) -> list[Project]: ...

    async def states(self, project_id: str) -> list[State]: ...

    async def labels(self, project_id: str) -> list[Label]: ...

    async def groups(self, project_id: str, kind: GroupKind) -> list[Group]: ...

    async def group_item_ids(self, project_id: str, kind: GroupKind, group_id: str) -> set[str]: ...

    async def project_members(self, project_id: str) -> list[User]:
        """Guests and former members are among them, unmarked."""

    async def workspace_members(self) -> list[User]:
        """A guest is refused this list."""

    async def item(self, target: Key | ItemRef) -> NamedItem:
        """Archived, draft and intake items are ISSUE_NOT_FOUND, as deleted ones are."""

    async def item_by_external_id(self, project_id: str, source: str, external_id: str) -> Item | None:
        """This does find archived and draft items. When several hold the id, Plane fails: UNAVAILABLE, status 500."""

    def item_pages(
        self,
        project_id: str,
        fields: Sequence[str],
        order_by: str = "sequence_id",
        per_page: int = 1000,
        named: Sequence[str] = (),
    ) -> AsyncIterator[list[Item]]:
        """Walk a project's items, at one request a page, with only these of Plane's fields and `id`.

        Pages go by offset. In the default order, only the removal of an item during the walk can hide another.
        Those of "project", "assignees" and "labels" that are `named` come with their names, which slows Plane down.
        """

    async def create_item(self, project_id: str, fields: ItemFields) -> Item:
        """A repeated external id is EXTERNAL_ID_TAKEN, with the holder's `id` in its details. That is not atomic."""

    async def update_item(self, ref: ItemRef, fields: ItemFields) -> Item: ...

    async def comments(self, ref: ItemRef) -> list[Comment]:
        """Oldest first."""

    async def add_comment(self, ref: ItemRef, html: str, external_id: str = "") -> str:
        """Mark it as ours, and give its id. A repeated external id is EXTERNAL_ID_TAKEN, with the holder's `id`."""

    async def update_comment(self, ref: ItemRef, comment_id: str, html: str) -> None:
        """One that was deleted is ISSUE_NOT_FOUND."""

    async def attachments(self, ref: ItemRef) -> list[Attachment]:
        """The images of the description are not among them."""

    async def relations(self, ref: ItemRef) -> Relations:
        """A server older than 1.3 has no relations: PLANE_ROUTE_NOT_FOUND."""

    async def add_blockers(self, ref: ItemRef, blocker_ids: Sequence[str]) -> set[str]:
        """Give those that block the item now. Plane skips any that it is already related to in another way."""

    async def remove_relation(self, ref: ItemRef, other_id: str) -> bool:
        """Say whether the two items are unrelated now. Community Edition has no route for this."""

    async def download(self, ref: ItemRef, asset_id: str, max_bytes: int) -> bytes: ...
