"""Reading one item, its comments and its images."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from apm_errors import ApmError, remedy
from apm_plane.application.directory import Directory
from apm_plane.application.views import people_names
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.html_reading import Image, read_html
from apm_plane.domain.image_types import MAX_IMAGE_BYTES, ImageType, image_type
from apm_plane.domain.keys import Key
from apm_plane.domain.model import ItemRef, NamedItem


@dataclass(frozen=True)
class CommentView:
    author: str
    created_at: datetime
    text: str


@dataclass(frozen=True)
class Download:
    image: Image
    content: bytes = b""
    kind: ImageType | None = None
    error: str = ""


async def find_item(directory: Directory, target: Key | ItemRef) -> NamedItem:
    project = target.identifier if isinstance(target, Key) else target.project_id
    with ignoring(PlaneCode.ISSUE_NOT_FOUND):
        async with directory.explaining(project):
            return await directory.plane.item(target)
    raise await _why_missing(directory, project, target)


async def _why_missing(directory: Directory, project_name: str, target: Key | ItemRef) -> ApmError:
    project = await directory.project(project_name, fresh=True)
    hidden = "is archived, deleted, a draft or still in intake, which Plane's API can't tell apart"
    hidden += ". If it is archived, restore it from the project's archives in Plane."
    message = f"That item of {project.identifier} {hidden}"
    if isinstance(target, Key):
        latest = 0
        with suppress(StopAsyncIteration):
            page = await anext(directory.plane.item_pages(project.id, ["sequence_id"], "-sequence_id", per_page=1))
            latest = max((item.number for item in page), default=0)
        if 0 < target.number < latest:  # numbers are given in order, so it did exist
            message = f"{target} {hidden}"
        else:
            highest = f" The highest key in sight is {project.identifier}-{latest}." if latest else ""
            search = remedy("plane search_issues", "find its key", project=project.identifier)
            return ApmError(PlaneCode.ISSUE_NOT_FOUND, f"{target} does not exist, or is archived.{highest}", search)
    return ApmError(PlaneCode.ISSUE_NOT_FOUND, message)


async def list_comments(directory: Directory, target: Key | ItemRef) -> list[CommentView]:
    named = await find_item(directory, target)
    comments = await directory.plane.comments(named.ref)
    authors = {comment.author for comment in comments if comment.author}
    people = await people_names(directory, named.project, authors, (comment.html for comment in comments))
    texts = await asyncio.to_thread(lambda: [read_html(comment.html, people).text for comment in comments])
    return [
        CommentView(people[comment.author.id] if comment.author else "unknown", comment.created_at, text)
        for comment, text in zip(comments, texts, strict=True)
    ]


async def images_of(named: NamedItem) -> Sequence[Image]:
    return (await asyncio.to_thread(read_html, named.item.description_html)).images


async def download_image(directory: Directory, named: NamedItem, image: Image) -> Download:
    """A failure is part of the result, so that it stops no other image."""
    if image.external_url:
        return Download(image, error="This image is outside Plane, so it was not fetched.")
    if not image.asset_id:
        return Download(image, error="This image has no file: its upload never finished, or Plane removed its source.")
    try:
        content = await directory.plane.download(named.ref, image.asset_id, MAX_IMAGE_BYTES)
    except ApmError as error:
        return Download(image, error=error.message)
    if kind := image_type(content):
        return Download(image, content, kind)
    return Download(image, error="The file is not an image of a known type, so it was not saved.")
