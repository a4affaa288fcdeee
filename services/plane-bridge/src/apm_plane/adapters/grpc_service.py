"""PlaneService over gRPC."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from apm_contracts.common.v1 import common_pb2
from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_errors import ApmError, Notice
from apm_plane.adapters.workspaces import Workspaces
from apm_plane.application import reading, writing
from apm_plane.application.directory import Directory
from apm_plane.application.searching import Search, search_issues
from apm_plane.application.views import IssueView, view_of
from apm_plane.domain.edits import Edit
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.html_reading import Image
from apm_plane.domain.model import User
from apm_plane.domain.query import Query
from apm_text import shorten

R = TypeVar("R")

_LOOK_EVERY = 0.2
_REPORT_EVERY = 5


class PlaneServicer:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces = workspaces

    def WhoAmI(self, request: pb.WhoAmIRequest, _context: object) -> AsyncIterator[pb.WhoAmIResponse]:
        directory = self._workspaces.open(request.slug, needs_slug=False)

        async def answer() -> pb.WhoAmIResponse:
            return pb.WhoAmIResponse(
                user=_member(await directory.me()),
                workspace=directory.plane.slug,
                base_url=self._workspaces.settings.base_url,
                api=await directory.api_version(),
                warnings=_warnings(await _workspace_trouble(directory)),
            )

        return _with_progress(directory, pb.WhoAmIResponse, answer)

    def ListProjects(self, request: pb.ListProjectsRequest, _context: object) -> AsyncIterator[pb.ListProjectsResponse]:
        directory = self._workspaces.open(request.slug)

        async def answer() -> pb.ListProjectsResponse:
            return pb.ListProjectsResponse(
                projects=[
                    pb.Project(identifier=it.identifier, name=it.name, joined=it.joined, archived=it.archived)
                    for it in sorted(await directory.projects(), key=lambda project: project.identifier)
                ]
            )

        return _with_progress(directory, pb.ListProjectsResponse, answer)

    def ListStates(self, request: pb.ListStatesRequest, _context: object) -> AsyncIterator[pb.ListStatesResponse]:
        directory = self._workspaces.open(request.slug)

        async def answer() -> pb.ListStatesResponse:
            states = await directory.states(await directory.project(request.project))
            return pb.ListStatesResponse(
                states=[pb.State(name=state.name, group=state.group, is_default=state.is_default) for state in states]
            )

        return _with_progress(directory, pb.ListStatesResponse, answer)

    def ListLabels(self, request: pb.ListLabelsRequest, _context: object) -> AsyncIterator[pb.ListLabelsResponse]:
        directory = self._workspaces.open(request.slug)

        async def answer() -> pb.ListLabelsResponse:
            labels = await directory.labels(await directory.project(request.project))
            return pb.ListLabelsResponse(labels=_alphabetical(label.name for label in labels))

        return _with_progress(directory, pb.ListLabelsResponse, answer)

    def ListMembers(self, request: pb.ListMembersRequest, _context: object) -> AsyncIterator[pb.ListMembersResponse]:
        directory = self._workspaces.open(request.slug)

        async def answer() -> pb.ListMembersResponse:
            members = await directory.assignable_members(await directory.project(request.project))
            members.sort(key=lambda user: user.unmistakable_name.casefold())
            return pb.ListMembersResponse(members=map(_member, members))

        return _with_progress(directory, pb.ListMembersResponse, answer)

    def SearchIssues(self, request: pb.SearchIssuesRequest, _context: object) -> AsyncIterator[pb.SearchIssuesResponse]:
        directory = self._workspaces.open(request.slug)
        groups = set(request.state_groups)
        search = Search(request.project, Query(request.query), request.assignee, groups, request.limit, request.offset)

        async def answer() -> pb.SearchIssuesResponse:
            found = await search_issues(directory, search)
            issues = map(_issue, found.issues)
            return pb.SearchIssuesResponse(total=found.total, issues=issues, warnings=_warnings(found.warnings))

        return _with_progress(directory, pb.SearchIssuesResponse, answer)

    def GetIssue(self, request: pb.GetIssueRequest, _context: object) -> AsyncIterator[pb.GetIssueResponse]:
        directory, target = self._workspaces.open_at(request.slug, request.key)

        async def answer() -> pb.GetIssueResponse:
            named = await reading.find_item(directory, target)
            return pb.GetIssueResponse(issue=_issue(await view_of(directory, named)))

        return _with_progress(directory, pb.GetIssueResponse, answer)

    async def GetIssueImages(
        self, request: pb.GetIssueImagesRequest, _context: object
    ) -> AsyncIterator[pb.GetIssueImagesResponse]:
        directory, target = self._workspaces.open_at(request.slug, request.key)
        finding = asyncio.create_task(reading.find_item(directory, target))
        async for progress in _progress_of(directory, finding):
            yield pb.GetIssueImagesResponse(progress=progress)
        named = finding.result()
        yield pb.GetIssueImagesResponse(key=named.key)
        for image in await reading.images_of(named):
            downloading = asyncio.create_task(reading.download_image(directory, named, image))
            async for progress in _progress_of(directory, downloading):
                yield pb.GetIssueImagesResponse(progress=progress)
            yield pb.GetIssueImagesResponse(download=_download(downloading.result()))

    def ListComments(self, request: pb.ListCommentsRequest, _context: object) -> AsyncIterator[pb.ListCommentsResponse]:
        directory, target = self._workspaces.open_at(request.slug, request.key)

        async def answer() -> pb.ListCommentsResponse:
            response = pb.ListCommentsResponse()
            for comment in await reading.list_comments(directory, target):
                response.comments.add(author=comment.author, text=comment.text).created_at.FromDatetime(
                    comment.created_at
                )
            return response

        return _with_progress(directory, pb.ListCommentsResponse, answer)

    def AddComment(self, request: pb.AddCommentRequest, _context: object) -> AsyncIterator[pb.AddCommentResponse]:
        directory, target = self._workspaces.open_at(request.slug, request.key)

        async def answer() -> pb.AddCommentResponse:
            return pb.AddCommentResponse(
                key=await writing.add_comment(directory, target, request.text, request.markdown)
            )

        return _with_progress(directory, pb.AddCommentResponse, answer)

    def CreateIssue(self, request: pb.CreateIssueRequest, _context: object) -> AsyncIterator[pb.CreateIssueResponse]:
        directory = self._workspaces.open(request.slug)

        async def answer() -> pb.CreateIssueResponse:
            written = await writing.create_issue(directory, request.project, _edit(request.fields))
            return pb.CreateIssueResponse(issue=_issue(written.issue), warnings=_warnings(written.warnings))

        return _with_progress(directory, pb.CreateIssueResponse, answer)

    def UpdateIssue(self, request: pb.UpdateIssueRequest, _context: object) -> AsyncIterator[pb.UpdateIssueResponse]:
        directory, target = self._workspaces.open_at(request.slug, request.key)

        async def answer() -> pb.UpdateIssueResponse:
            written = await writing.update_issue(directory, target, _edit(request.fields))
            return pb.UpdateIssueResponse(issue=_issue(written.issue), warnings=_warnings(written.warnings))

        return _with_progress(directory, pb.UpdateIssueResponse, answer)


async def _with_progress(
    directory: Directory, response: Callable[..., R], answer: Callable[[], Coroutine[Any, Any, R]]
) -> AsyncIterator[R]:
    work = asyncio.create_task(answer())
    try:
        async for progress in _progress_of(directory, work):
            yield response(progress=progress)
        yield work.result()
    finally:
        work.cancel()


async def _progress_of(directory: Directory, work: asyncio.Task[Any]) -> AsyncIterator[pb.Progress]:
    """Report a wait for the rate limit as it starts, and any long work every few seconds, until the work ends."""
    reported_at, was_waiting = time.monotonic(), False
    try:
        while not (await asyncio.wait([work], timeout=_LOOK_EVERY))[0]:
            seconds = math.ceil(directory.plane.seconds_to_wait())
            if (seconds and not was_waiting) or time.monotonic() - reported_at >= _REPORT_EVERY:
                message = f"Waiting {seconds} s for Plane's rate limit" if seconds else "Waiting for Plane"
                yield pb.Progress(message=message, wait_seconds=seconds)
                reported_at = time.monotonic()
            was_waiting = bool(seconds)
    finally:
        work.cancel()


async def _workspace_trouble(directory: Directory) -> list[Notice]:
    try:
        if directory.plane.slug:
            await directory.projects()
    except ApmError as error:
        if error.code != PlaneCode.WORKSPACE_NOT_FOUND:
            raise
        return [Notice(error.code, error.message)]
    return []


def _edit(fields: pb.IssueFields) -> Edit:
    given: dict[str, Any] = {
        field.name: list(value.names) if isinstance(value, pb.Names) else value for field, value in fields.ListFields()
    }
    return Edit(**given)


def _issue(view: IssueView) -> pb.Issue:
    named, item = view.named, view.named.item
    issue = pb.Issue(
        key=named.key,
        title=item.title,
        project=named.project.name,
        state=named.state.name if named.state else "",
        state_group=named.state.group if named.state else "",
        priority=item.priority,
        assignees=view.assignees,
        labels=_alphabetical(label.name for label in named.labels),
        start_date=item.start_date,
        target_date=item.target_date,
        url=view.url,
        description=view.description.text,
        images=map(_image, view.description.images),
    )
    issue.created_at.FromDatetime(item.created_at)
    issue.updated_at.FromDatetime(item.updated_at)
    return issue


def _image(image: Image) -> pb.Image:
    return pb.Image(number=image.number, external_url=shorten(image.external_url, 2000))


def _download(download: reading.Download) -> pb.DownloadedImage:
    content_type, extension = download.kind or ("", "")
    return pb.DownloadedImage(
        image=_image(download.image),
        content=download.content,
        content_type=content_type,
        extension=extension,
        error=download.error,
    )


def _member(user: User) -> pb.Member:
    return pb.Member(display_name=user.display_name, email=user.email)


def _warnings(notices: Iterable[Notice]) -> list[common_pb2.Warning]:
    return [common_pb2.Warning(code=notice.code, message=notice.message) for notice in notices]


def _alphabetical(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))
