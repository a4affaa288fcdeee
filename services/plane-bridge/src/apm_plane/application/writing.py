"""Writing to Plane, which answers 200 to much that it did not do. So every answer is checked against its request."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from apm_errors import ApmError, Code, Notice, Remedy, invalid, listing, remedy
from apm_plane.application.directory import Directory
from apm_plane.application.reading import find_item
from apm_plane.application.views import IssueView, name_items, people_names, view_of
from apm_plane.domain.edits import Edit, check_size
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.html_editing import rewritten
from apm_plane.domain.html_formatting import removed
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.html_writing import markdown_to_html, text_to_html
from apm_plane.domain.keys import Key
from apm_plane.domain.model import Item, ItemFields, ItemRef, NamedItem, Project
from apm_text import counted

ListName = Literal["assignees", "labels"]
_LISTS: tuple[ListName, ...] = ("assignees", "labels")
_WHY_DROPPED = {
    "assignees": "it assigns only active members of the project who are not guests",
    "labels": "it takes only the project's own labels",
}
_background_tasks: set[asyncio.Task[Item]] = set()  # the event loop holds its tasks only weakly


@dataclass(frozen=True)
class Written:
    issue: IssueView
    warnings: Sequence[Notice]


@dataclass(frozen=True)
class _Request:
    fields: ItemFields
    names: dict[str, str]  # of the people and labels in it, by id


async def add_comment(directory: Directory, target: Key | ItemRef, text: str, markdown: bool) -> str:
    check_size("text", text)
    html = await asyncio.to_thread(markdown_to_html if markdown else text_to_html, text)
    if not text.strip() or not html:
        raise invalid("text", "would make an empty comment. Give some words.")
    named = await find_item(directory, target)
    with _if_unknown(remedy("plane list_comments", "look for it before posting it again", key=named.key)):
        async with directory.explaining(named.project.id):
            await directory.plane.add_comment(named.ref, html)
    return named.key


async def create_issue(directory: Directory, project_name: str, edit: Edit) -> Written:
    """Once the item exists, any trouble is a warning: an error would invite a second item."""
    edit = replace(edit, title=edit.title or "", assignees=["me"] if edit.assignees is None else edit.assignees)
    fields = edit.plain_fields()
    if edit.description is not None:
        fields["description_html"] = await asyncio.to_thread(text_to_html, edit.description)
    project = await directory.project(project_name)
    warnings: list[Notice] = []

    async def create(request: _Request) -> Item:
        return await _shielded(
            directory,
            directory.plane.create_item(project.id, request.fields),
            lambda item: _without_default_assignee(directory, project, request, item, warnings),
        )

    search = remedy("plane search_issues", "look for its title before creating it again", project=project.identifier)
    with _if_unknown(search):
        request, item = await _send(directory, project, edit, fields, create)
    warnings += [Notice(PlaneCode.VALUES_DROPPED, message) for message in _dropped(request, item).values()]
    return await _written(directory, project, request, item, warnings)


async def _without_default_assignee(
    directory: Directory, project: Project, request: _Request, item: Item, warnings: list[Notice]
) -> Item:
    """Plane fills an empty list with the project's default assignee."""
    wanted = [user for user in item.assignee_ids if user in request.fields["assignees"]]
    if len(wanted) < len(item.assignee_ids):
        try:
            return await directory.plane.update_item(ItemRef(project.id, item.id), {"assignees": wanted})
        except ApmError as error:
            message = f"Plane added the project's default assignee, and removing them failed. {error.message}"
            warnings.append(Notice("DEFAULT_ASSIGNEE_KEPT", message))
    return item


async def update_issue(directory: Directory, target: Key | ItemRef, edit: Edit) -> Written:
    if not edit.given():
        raise ApmError(Code.INVALID_ARGUMENT, f"Give at least one field to change: {', '.join(vars(edit))}.")
    edit.plain_fields()  # bad input costs no request
    before = await find_item(directory, target)
    fields = edit.plain_fields(before.item)
    warnings: list[Notice] = []
    if edit.description is not None:
        html = before.item.description_html
        people = await people_names(directory, before.project, before.assignees, [html])
        fields |= await asyncio.to_thread(_new_description, edit.description, html, people, warnings)

    async def update(request: _Request) -> Item:
        async def checked(item: Item) -> Item:
            if dropped := _dropped(request, item):
                raise await _put_back(directory, before, dropped, edit)
            return item

        return await _shielded(directory, _patch(directory, before, request.fields), checked)

    request, item = await _send(directory, before.project, edit, fields, update)
    return await _written(directory, before.project, request, item, warnings)


def _new_description(text: str, html: str, people: dict[str, str], warnings: list[Notice]) -> ItemFields:
    current = read_html(html, people)
    if text == current.text:
        return {}
    new = rewritten(html, text, people, markdown=False)
    if images := [image for image in current.images if image.marker not in text]:
        message = f"The old description had {counted(len(images), 'image')} that the new one has no marker for."
        warnings.append(Notice("IMAGES_REMOVED", message))
    if kinds := removed(html, new):
        message = f"What the new description replaced had {listing(kinds)}. If that is wanted, add it again in Plane."
        warnings.append(Notice("FORMATTING_LOST", message))
    return {"description_html": new}


async def _send(
    directory: Directory,
    project: Project,
    edit: Edit,
    plain: ItemFields,
    write: Callable[[_Request], Awaitable[Item]],
) -> tuple[_Request, Item]:
    request = await _resolved(directory, project, edit, plain, fresh=False)
    async with directory.explaining(project.id):
        try:
            return request, await write(request)
        except ApmError as error:
            if error.code != PlaneCode.PLANE_REJECTED:
                raise
            # A 400 wrote nothing. A cached id may be of something that has since been deleted, or made anew.
            again = await _resolved(directory, project, edit, plain, fresh=True)
            if again.fields == request.fields:
                raise
        return again, await write(again)


async def _shielded(
    directory: Directory, write: Coroutine[Any, Any, Item], mend: Callable[[Item], Awaitable[Item]]
) -> Item:
    """Mend what a write did even if the caller gives up. A write that the rate limit still holds back is not sent."""
    writing = asyncio.create_task(write)

    async def both() -> Item:
        return await mend(await writing)

    _background_tasks.add(work := asyncio.create_task(both()))
    work.add_done_callback(_forget)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        if directory.plane.seconds_to_wait():
            writing.cancel()
        raise


def _forget(work: asyncio.Task[Item]) -> None:
    _background_tasks.discard(work)
    if not work.cancelled():
        work.exception()  # nobody may be left to read it


async def _resolved(directory: Directory, project: Project, edit: Edit, plain: ItemFields, fresh: bool) -> _Request:
    fields = plain.copy()
    users = [await directory.assignee(project, name, fresh) for name in edit.assignees or ()]
    labels = [await directory.label(project, name, fresh) for name in edit.labels or ()]
    if edit.state is not None:
        fields["state"] = (await directory.state(project, edit.state, fresh)).id
    if edit.assignees is not None:
        fields["assignees"] = list(dict.fromkeys(user.id for user in users))
    if edit.labels is not None:
        fields["labels"] = list(dict.fromkeys(label.id for label in labels))
    names = {user.id: user.qualified_name for user in users} | {label.id: label.name for label in labels}
    return _Request(fields, names)


async def _patch(directory: Directory, before: NamedItem, fields: ItemFields) -> Item:
    if not fields:
        return before.item
    try:
        return await directory.plane.update_item(before.ref, fields)
    except ApmError as error:
        if error.code != PlaneCode.OUTCOME_UNKNOWN:
            raise
        with suppress(ApmError):
            now = (await directory.plane.item(before.ref)).item
            wiped = any(name in fields and _ids(now, name) != _ids(before.item, name) for name in _LISTS)
            if not _ignored(fields, now) and (wiped or _has_lists(fields, now)):
                return now
        was = {name: sorted(_names(before, name).values()) for name in _LISTS if name in fields}
        read = remedy("plane get_issue", "read it before changing it again", key=before.key)
        raise ApmError(error.code, error.message, read, before=was) from None


def _dropped(request: _Request, item: Item) -> dict[ListName, str]:
    """Say, for each list, what Plane left out of it."""
    missing = {name: [it for it in request.fields.get(name, ()) if it not in _ids(item, name)] for name in _LISTS}
    return {
        name: f"Plane dropped {listing(request.names[it] for it in ids)} from {name}: {_WHY_DROPPED[name]}."
        for name, ids in missing.items()
        if ids
    }


async def _put_back(directory: Directory, before: NamedItem, dropped: dict[ListName, str], edit: Edit) -> ApmError:
    old = {name: _names(before, name) for name in dropped}
    fields = ItemFields()
    for name in dropped:
        fields[name] = list(old[name])
    try:
        item = await directory.plane.update_item(before.ref, fields)
        lost = [shown for name in dropped for it, shown in old[name].items() if it not in _ids(item, name)]
        outcome = f"The old {' and '.join(dropped)} of {before.key} were put back"
        outcome += f", except {listing(lost)}, which Plane no longer accepts." if lost else "."
    except ApmError as error:
        lost = [shown for name in dropped for shown in old[name].values()]
        outcome = f"Putting back what {before.key} had ({listing(lost) or 'none'}) failed too. {error.message}"
    saved = [name for name in edit.given() if name not in dropped]
    message = " ".join([*dropped.values(), outcome, *([f"The new {', '.join(saved)} did save."] if saved else [])])
    was = {name: sorted(names.values()) for name, names in old.items()}
    return ApmError(PlaneCode.VALUES_DROPPED, message, key=before.key, before=was, lost=lost, saved=saved)


async def _written(
    directory: Directory, project: Project, request: _Request, item: Item, warnings: list[Notice]
) -> Written:
    if ignored := await asyncio.to_thread(_ignored, request.fields, item):
        warnings.append(Notice("VALUES_CHANGED", f"Plane stored something else for {', '.join(ignored)}. Check it."))
    try:
        [named] = await name_items(directory, project, [item])
        return Written(await view_of(directory, named), warnings)
    except ApmError as error:
        message = f"The write succeeded, but its state, assignees and labels can't be shown. {error.message}"
        named = NamedItem(item, project, None, (), ())
        text = await asyncio.to_thread(read_html, item.description_html)
        view = IssueView(named, (), directory.plane.item_url(named.key), text)
        return Written(view, [*warnings, Notice("NAMES_UNAVAILABLE", message)])


def _ignored(fields: ItemFields, item: Item) -> list[str]:
    """Name the fields, other than the lists, that the item does not have as they were sent."""
    pairs = {
        "title": (fields.get("name", item.title), item.title),
        "state": (fields.get("state", item.state_id), item.state_id),
        "priority": (fields.get("priority", item.priority), item.priority),
        "start_date": (fields.get("start_date", item.start_date) or "", item.start_date),
        "target_date": (fields.get("target_date", item.target_date) or "", item.target_date),
    }
    if "description_html" in fields:  # Plane rewrites the markup
        pairs["description"] = (read_html(fields["description_html"]).text, read_html(item.description_html).text)
    return [name for name, (sent, stored) in pairs.items() if sent != stored]


def _has_lists(fields: ItemFields, item: Item) -> bool:
    return all(set(fields[name]) == _ids(item, name) for name in _LISTS if name in fields)


def _ids(item: Item, name: ListName) -> set[str]:
    return set(item.assignee_ids if name == "assignees" else item.label_ids)


def _names(named: NamedItem, name: ListName) -> dict[str, str]:
    if name == "assignees":
        return {user.id: user.qualified_name for user in named.assignees}
    return {label.id: label.name for label in named.labels}


@contextmanager
def _if_unknown(check: Remedy) -> Iterator[None]:
    try:
        yield
    except ApmError as error:
        if error.code == PlaneCode.OUTCOME_UNKNOWN:
            raise error.adding("", check) from None
        raise
