"""PlaneService over gRPC."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_errors import ApmError, Notice
from apm_plane.adapters.workspaces import Workspaces
from apm_plane.application import reading, writing
from apm_plane.application.directory import Directory
from apm_plane.application.relatives import relatives_of
from apm_plane.application.searching import Search, search_issues
from apm_plane.application.views import IssueView, view_of
from apm_plane.domain.edits import Edit
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.html_reading import Image
from apm_plane.domain.keys import parse_address
from apm_plane.domain.model import NamedItem, User
from apm_plane.domain.query import Query
from apm_rpc.remedies import to_warnings
from apm_text import shorten

R = TypeVar("R")
Method = Callable[[Any, Any, Directory], Coroutine[Any, Any, R]]

_POLL_SECONDS = 0.2
_REPORT_SECONDS = 5


def _streamed(response: Callable[..., R]) -> Callable[[Method[R]], Callable[..., AsyncIterator[R]]]:
    """Make an RPC that opens the request's workspace, and reports progress until the method has its answer."""

    def decorate(method: Method[R]) -> Callable[..., AsyncIterator[R]]:
        async def rpc(self: "PlaneServicer", request: Any, _context: object) -> AsyncIterator[R]:
            needs_slug = response is not pb.WhoAmIResponse
            directory = self._workspaces.open(request.slug, getattr(request, "key", ""), needs_slug=needs_slug)
            work = asyncio.create_task(method(self, request, directory))
            try:
                async for progress in _progress_of(directory, work):
                    yield response(progress=progress)
                yield work.result()
            finally:
                work.cancel()

        return rpc

    return decorate


class PlaneServicer:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces = workspaces

    @_streamed(pb.WhoAmIResponse)
    async def WhoAmI(self, _request: pb.WhoAmIRequest, directory: Directory) -> pb.WhoAmIResponse:
        return pb.WhoAmIResponse(
            user=_member(await directory.me()),
            workspace=directory.plane.slug,
            base_url=self._workspaces.settings.base_url,
            api=await directory.api_version(),
            warnings=to_warnings(await _workspace_warnings(directory)),
        )

    @_streamed(pb.ListProjectsResponse)
    async def ListProjects(self, _request: pb.ListProjectsRequest, directory: Directory) -> pb.ListProjectsResponse:
        return pb.ListProjectsResponse(
            projects=[
                pb.Project(identifier=it.identifier, name=it.name, joined=it.joined, archived=it.archived)
                for it in sorted(await directory.projects(), key=lambda project: project.identifier)
            ]
        )

    @_streamed(pb.ListStatesResponse)
    async def ListStates(self, request: pb.ListStatesRequest, directory: Directory) -> pb.ListStatesResponse:
        states = await directory.states(await directory.project(request.project))
        return pb.ListStatesResponse(
            states=[pb.State(name=state.name, group=state.group, is_default=state.is_default) for state in states]
        )

    @_streamed(pb.ListLabelsResponse)
    async def ListLabels(self, request: pb.ListLabelsRequest, directory: Directory) -> pb.ListLabelsResponse:
        labels = await directory.labels(await directory.project(request.project))
        return pb.ListLabelsResponse(labels=_alphabetical(label.name for label in labels))

    @_streamed(pb.ListMembersResponse)
    async def ListMembers(self, request: pb.ListMembersRequest, directory: Directory) -> pb.ListMembersResponse:
        members = await directory.assignable_members(await directory.project(request.project))
        members.sort(key=lambda user: user.qualified_name.casefold())
        return pb.ListMembersResponse(members=map(_member, members))

    @_streamed(pb.SearchIssuesResponse)
    async def SearchIssues(self, request: pb.SearchIssuesRequest, directory: Directory) -> pb.SearchIssuesResponse:
        groups = set(request.state_groups)
        search = Search(request.project, Query(request.query), request.assignee, groups, request.limit, request.offset)
        found = await search_issues(directory, search)
        issues = map(_issue, found.issues)
        return pb.SearchIssuesResponse(total=found.total, issues=issues, warnings=to_warnings(found.warnings))

    @_streamed(pb.GetIssueResponse)
    async def GetIssue(self, request: pb.GetIssueRequest, directory: Directory) -> pb.GetIssueResponse:
        named = await reading.find_item(directory, parse_address(request.key).target)
        issue = _issue(await view_of(directory, named))
        if not request.with_relatives:
            return pb.GetIssueResponse(issue=issue)
        found = await relatives_of(directory, named)
        return pb.GetIssueResponse(
            issue=issue,
            parent=_relative(found.parent) if found.parent else None,
            children=map(_relative, found.children),
            blockers=map(_relative, found.blockers),
            unread_blockers=found.unread_blockers,
        )

    async def GetIssueImages(
        self, request: pb.GetIssueImagesRequest, _context: object
    ) -> AsyncIterator[pb.GetIssueImagesResponse]:
        directory, target = self._workspaces.open(request.slug, request.key), parse_address(request.key).target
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

    @_streamed(pb.ListCommentsResponse)
    async def ListComments(self, request: pb.ListCommentsRequest, directory: Directory) -> pb.ListCommentsResponse:
        response = pb.ListCommentsResponse()
        for comment in await reading.list_comments(directory, parse_address(request.key).target):
            response.comments.add(author=comment.author, text=comment.text).created_at.FromDatetime(comment.created_at)
        return response

    @_streamed(pb.AddCommentResponse)
    async def AddComment(self, request: pb.AddCommentRequest, directory: Directory) -> pb.AddCommentResponse:
        target = parse_address(request.key).target
        return pb.AddCommentResponse(key=await writing.add_comment(directory, target, request.text, request.markdown))

    @_streamed(pb.CreateIssueResponse)
    async def CreateIssue(self, request: pb.CreateIssueRequest, directory: Directory) -> pb.CreateIssueResponse:
        written = await writing.create_issue(directory, request.project, _edit(request.fields))
        return pb.CreateIssueResponse(issue=_issue(written.issue), warnings=to_warnings(written.warnings))

    @_streamed(pb.UpdateIssueResponse)
    async def UpdateIssue(self, request: pb.UpdateIssueRequest, directory: Directory) -> pb.UpdateIssueResponse:
        written = await writing.update_issue(directory, parse_address(request.key).target, _edit(request.fields))
        return pb.UpdateIssueResponse(issue=_issue(written.issue), warnings=to_warnings(written.warnings))


async def _progress_of(directory: Directory, work: asyncio.Task[Any]) -> AsyncIterator[pb.Progress]:
    """Report a wait for the rate limit as it starts, and any long work every few seconds, until the work ends."""
    reported_at, was_waiting = time.monotonic(), False
    try:
        while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
            seconds = math.ceil(directory.plane.seconds_to_wait())
            if (seconds and not was_waiting) or time.monotonic() - reported_at >= _REPORT_SECONDS:
                message = f"Waiting {seconds} s for Plane's rate limit" if seconds else "Waiting for Plane"
                yield pb.Progress(message=message, wait_seconds=seconds)
                reported_at = time.monotonic()
            was_waiting = bool(seconds)
    finally:
        work.cancel()


async def _workspace_warnings(directory: Directory) -> list[Notice]:
    try:
        if directory.plane.slug:
            await directory.projects()
    except ApmError as error:
        if error.code != PlaneCode.WORKSPACE_NOT_FOUND:
            raise
        return [Notice(error.code, error.message, error.remedies)]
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


def _relative(named: NamedItem) -> pb.Relative:
    state, group = (named.state.name, named.state.group) if named.state else ("", "")
    return pb.Relative(key=named.key, title=named.item.title, state=state, state_group=group)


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


def _alphabetical(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))
