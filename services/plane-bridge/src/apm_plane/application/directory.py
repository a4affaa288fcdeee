"""A workspace's projects, states, labels and people, by name and by id."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from apm_errors import YOURS, ApmError, Code, again, remedy
from apm_plane.application.cache import Cache
from apm_plane.application.ports import Plane
from apm_plane.domain import names
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.model import GroupKind, Label, Project, State, User

T = TypeVar("T")
Known = TypeVar("Known", State, Label, User)


class Directory:
    """Serves one call. With `fresh`, a list is no older than the call, so a miss refreshes it at most once."""

    def __init__(self, plane: Plane, cache: Cache) -> None:
        self.plane = plane
        self._cache = cache
        self._began = cache.now()

    async def me(self) -> User:
        return await self._cache.get("me", self.plane.me)

    async def api_version(self) -> str:
        version = await self._cache.get("api", self.plane.api_version)
        return await self._cache.get("api", self.plane.api_version, self._began) if version == "unknown" else version

    async def projects(self, fresh: bool = False) -> list[Project]:
        with ignoring(Code.PERMISSION_DENIED):
            return await self._cached("projects", self.plane.projects, fresh)
        message = (
            f"Plane has no workspace {self.plane.slug!r}, or the key's user is not in it. "
            "Its name, which PLANE_WORKSPACE sets, is the first part of the path in Plane's web address."
        )
        raise ApmError(PlaneCode.WORKSPACE_NOT_FOUND, message, again("use another", slug=YOURS))

    async def states(self, project: Project, fresh: bool = False) -> list[State]:
        return await self._of_project(project, "states", self.plane.states, fresh)

    async def labels(self, project: Project, fresh: bool = False) -> list[Label]:
        return await self._of_project(project, "labels", self.plane.labels, fresh)

    async def members(self, project: Project, fresh: bool = False) -> list[User]:
        return await self._of_project(project, "members", self.plane.project_members, fresh)

    async def group_item_ids(self, project_id: str, kind: GroupKind, group_id: str) -> set[str]:
        fetch = partial(self.plane.group_item_ids, project_id, kind, group_id)
        return await self._cached(f"{kind}/{group_id}", fetch, fresh=True)

    async def assignable_members(self, project: Project) -> list[User]:
        members = await self.members(project)
        guests = await self._guest_ids()
        return [member for member in members if member.id not in guests]

    async def project(self, name: str, fresh: bool = False) -> Project:
        """Find a project whose items the user can reach."""
        place = f"the workspace {self.plane.slug}"
        project = await _pick(names.PROJECT, name, self.projects, place, fresh)
        if not project.joined or project.archived:  # which may have changed since it was cached
            project = await _pick(names.PROJECT, name, self.projects, place, fresh=True)
        if not project.joined:
            message = f"The key's user is not a member of {project.identifier}. Join it in Plane, then try again."
            raise ApmError(PlaneCode.NOT_A_MEMBER, message)
        if project.archived:
            message = f"{project.identifier} is archived, which hides its items. Restore it in Plane to use them."
            raise ApmError(PlaneCode.PROJECT_ARCHIVED, message)
        return project

    async def state(self, project: Project, name: str, fresh: bool = False) -> State:
        return await _pick(names.STATE, name, partial(self.states, project), project.identifier, fresh)

    async def label(self, project: Project, name: str, fresh: bool = False) -> Label:
        return await _pick(names.LABEL, name, partial(self.labels, project), project.identifier, fresh)

    async def member(self, project: Project, name: str, fresh: bool = False) -> User:
        if is_me(name):
            return await self.me()
        return await _pick(names.MEMBER, name, partial(self.members, project), project.identifier, fresh)

    async def assignee(self, project: Project, name: str, fresh: bool = False) -> User:
        """Find a member, refusing one whom Plane is known to drop."""
        user = await self.member(project, name, fresh)
        if not is_me(name) and user.id in await self._guest_ids() and user.id in await self._guest_ids(fresh=True):
            message = (
                f"{user.qualified_name} is a guest, and Plane assigns nothing to guests. "
                "Choose someone else, or make them a member in Plane."
            )
            members = remedy("plane list_members", "see who can be assigned", project=project.identifier)
            raise ApmError(PlaneCode.NOT_ASSIGNABLE, message, members)
        return user

    async def states_by_id(self, project: Project, ids: Collection[str]) -> dict[str, State]:
        return await self._covering(project, ids, lambda fresh: self.states(project, fresh))

    async def labels_by_id(self, project: Project, ids: Collection[str]) -> dict[str, Label]:
        return await self._covering(project, ids, lambda fresh: self.labels(project, fresh))

    async def people_by_id(self, project: Project, ids: Collection[str]) -> dict[str, User]:
        """Give the project's members, and whoever else in the workspace has one of these ids."""

        async def people(fresh: bool) -> list[User]:
            members = await self.members(project, fresh)
            others = set(ids) - {member.id for member in members}
            return members + [user for user in await self._everyone(fresh) if user.id in others] if others else members

        return await self._covering(project, ids, people)

    async def workspace_people(self) -> dict[str, User]:
        """Give everyone in the workspace. Whom agents heed goes by their roles, so no earlier call's list will do."""
        return {user.id: user for user in await self._everyone(fresh=True)}

    async def member_ids(self) -> set[str]:
        return {user.id for user in (await self.workspace_people()).values() if not user.is_guest}

    @asynccontextmanager
    async def explaining(self, project: str) -> AsyncIterator[None]:
        """Give a cause to the bare 403 that Plane answers for a project, which is named by its identifier or id."""
        try:
            yield
        except ApmError as error:
            if error.code == Code.PERMISSION_DENIED and (found := await self.project(project, fresh=True)).as_guest:
                message = f"The key's user is a guest in {found.identifier}, and may not do this. Use a member's key."
                raise ApmError(Code.PERMISSION_DENIED, message) from None
            raise

    async def _covering(
        self, project: Project, ids: Collection[str], listed: Callable[[bool], Awaitable[Sequence[Known]]]
    ) -> dict[str, Known]:
        if not ids:
            return {}
        known = {thing.id: thing for thing in await listed(False)}
        if any((project.id, missing) not in self._cache.known_missing for missing in set(ids) - known.keys()):
            known = {thing.id: thing for thing in await listed(True)}
            self._cache.known_missing.update({(project.id, missing): True for missing in set(ids) - known.keys()})
        return known

    async def _guest_ids(self, fresh: bool = False) -> set[str]:
        return {user.id for user in await self._everyone(fresh) if user.is_guest}

    async def _everyone(self, fresh: bool) -> list[User]:
        async def fetch() -> list[User]:
            with ignoring(Code.PERMISSION_DENIED, PlaneCode.PLANE_ROUTE_NOT_FOUND):
                return await self.plane.workspace_members()
            return []  # guests may not ask, and older servers can't be asked

        return await self._cached("everyone", fetch, fresh)

    async def _of_project(
        self, project: Project, what: str, fetch: Callable[[str], Coroutine[Any, Any, T]], fresh: bool
    ) -> T:
        async with self.explaining(project.id):
            return await self._cached(f"{project.id}/{what}", lambda: fetch(project.id), fresh)

    async def _cached(self, what: str, fetch: Callable[[], Coroutine[Any, Any, T]], fresh: bool) -> T:
        return await self._cache.get((self.plane.slug, what), fetch, self._began if fresh else 0)


def is_me(name: str) -> bool:
    return name.strip().lower() in ("me", "@me")


async def _pick(
    kind: names.Kind[T], name: str, fetch: Callable[[bool], Awaitable[list[T]]], place: str, fresh: bool
) -> T:
    with ignoring(kind.missing, PlaneCode.AMBIGUOUS_NAME):
        return kind.pick(name, await fetch(fresh), place)
    return kind.pick(name, await fetch(True), place)
