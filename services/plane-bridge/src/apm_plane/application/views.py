"""Items as callers see them: names in place of ids, and text in place of HTML."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from apm_plane.application.directory import Directory
from apm_plane.domain.html_reading import Text, mentioned_ids, read_html
from apm_plane.domain.model import Item, Label, NamedItem, Project, User
from apm_plane.domain.names import names_by_id


@dataclass(frozen=True)
class IssueView:
    named: NamedItem
    assignees: Sequence[str]
    url: str
    description: Text


async def name_items(directory: Directory, project: Project, items: Sequence[Item]) -> list[NamedItem]:
    states = await directory.states_by_id(project, {item.state_id for item in items if item.state_id})
    labels = await directory.labels_by_id(project, {label for item in items for label in item.label_ids})
    people = await directory.people_by_id(project, {user for item in items for user in item.assignee_ids})
    return [
        NamedItem(
            item,
            project,
            states.get(item.state_id),
            [people.get(user) or User(user, "unknown") for user in item.assignee_ids],
            [labels.get(label) or Label(label, "unknown") for label in item.label_ids],
        )
        for item in items
    ]


async def people_names(
    directory: Directory, project: Project, known: Collection[User], html: Iterable[str]
) -> dict[str, str]:
    """Name, by id, those who are `known` and those whom `html` mentions, each unlike any other member."""
    mentioned = set().union(*map(mentioned_ids, html)) - {user.id for user in known}
    if not known and not mentioned:
        return {}
    others = (await directory.people_by_id(project, mentioned)).values()
    return names_by_id([*await directory.members(project), *others, *known])


async def view_of(directory: Directory, named: NamedItem) -> IssueView:
    html = named.item.description_html
    people = await people_names(directory, named.project, named.assignees, [html])
    text = await asyncio.to_thread(read_html, html, people) if html else Text("", ())
    assignees = sorted((people[user.id] for user in named.assignees), key=str.casefold)
    return IssueView(named, assignees, directory.plane.item_url(named.key), text)
