"""Finding items. Plane ignores every filter on its lists, so each page is read and filtered here."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from apm_errors import Notice, invalid
from apm_plane.application.directory import Directory, is_me
from apm_plane.application.views import IssueView, name_items, people_names, view_of
from apm_plane.domain.errors import NO_ACCESS, ignoring
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.model import STATE_GROUPS, Item, Project
from apm_plane.domain.query import Query

MAX_RESULTS = 200
_DATES = ("start_date", "target_date", "created_at", "updated_at")
_ROW_FIELDS = ("sequence_id", "name", "priority", "state", "assignees", "labels", *_DATES)
_MAX_CONCURRENT_PROJECTS = 4


@dataclass(frozen=True)
class Search:
    project: str  # empty for all that the user has joined
    query: Query
    assignee: str
    state_groups: Collection[str]
    limit: int
    offset: int = 0

    def __post_init__(self) -> None:
        if not set(self.state_groups) <= set(STATE_GROUPS):
            raise invalid("state_groups", f"must be among {', '.join(STATE_GROUPS)}.")
        if not 1 <= self.limit <= MAX_RESULTS:
            raise invalid("limit", f"must be from 1 to {MAX_RESULTS}.")
        if self.assignee and not self.project and not is_me(self.assignee):
            raise invalid("assignee", 'must be "me" in a search of every project.')


@dataclass(frozen=True)
class Found:
    total: int
    issues: Sequence[IssueView]
    warnings: Sequence[Notice]


async def search_issues(directory: Directory, search: Search) -> Found:
    warnings: list[Notice] = []
    if search.project:
        project = await directory.project(search.project)
        matches = [(project, item) for item in await _matches_in(directory, project, search)]
    else:
        matches = await _matches_everywhere(directory, search, warnings)
    matches.sort(key=lambda match: (match[1].updated_at, match[1].number), reverse=True)
    shown = matches[search.offset : search.offset + search.limit]
    views = {}
    for project in dict.fromkeys(project for project, _ in shown):
        for named in await name_items(directory, project, [item for owner, item in shown if owner is project]):
            views[named.item.id] = await view_of(directory, named)
    return Found(len(matches), [views[item.id] for _, item in shown], warnings)


async def _matches_everywhere(
    directory: Directory, search: Search, warnings: list[Notice]
) -> list[tuple[Project, Item]]:
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_PROJECTS)

    async def scan(project: Project) -> list[tuple[Project, Item]]:
        with ignoring(*NO_ACCESS):
            async with semaphore:
                return [(project, item) for item in await _matches_in(directory, project, search)]
        warnings.append(Notice("PROJECT_SKIPPED", f"{project.identifier} was skipped: the user can't read it now."))
        return []

    joined = [project for project in await directory.projects() if project.joined and not project.archived]
    scans = [asyncio.create_task(scan(project)) for project in joined]
    try:
        return [match for matches in await asyncio.gather(*scans) for match in matches]
    finally:
        for unfinished in scans:
            unfinished.cancel()


async def _matches_in(directory: Directory, project: Project, search: Search) -> list[Item]:
    assignee = await directory.member(project, search.assignee) if search.assignee else None
    fields = (*_ROW_FIELDS, "description_html") if search.query else _ROW_FIELDS
    matches: list[Item] = []
    async with directory.explaining(project.id):
        async for page in directory.plane.item_pages(project.id, fields):
            items = [item for item in page if not assignee or assignee.id in item.assignee_ids]
            if search.state_groups:
                states = await directory.states_by_id(project, {item.state_id for item in items if item.state_id})
                wanted = {state.id for state in states.values() if state.group in search.state_groups}
                items = [item for item in items if item.state_id in wanted]
            if search.query:
                people = await people_names(directory, project, (), (item.description_html for item in items))
                items = await asyncio.to_thread(_with_text, search.query, project, items, people)
            matches += items
    return matches


def _with_text(query: Query, project: Project, items: Sequence[Item], people: Mapping[str, str]) -> list[Item]:
    return [
        replace(item, description_html="")
        for item in items
        if query.matches(item.title)
        or query.is_key(project.key_of(item))
        or query.matches(f"{item.title}\n{read_html(item.description_html, people).text}")
    ]
