"""Posts a task's questions, and keeps its item's status comment current."""

from apm_errors import ApmError
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.echoes import Echoes
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.model import Item
from apm_plane.domain.sync import comments
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import COMMENT, Baseline, Task, digest


def has_news(sync: SyncContext, task: Task) -> bool:
    return sync.scope.sends("comments") and bool(comments.questions_to_post(task) or comments.status_to_post(task))


async def tell(sync: SyncContext, echoes: Echoes, item: Item) -> None:
    """Each comment's external id makes a repeat harmless, from any clone."""
    if not sync.scope.sends("comments"):
        return
    task = sync.task_of(item.id)
    if html := comments.status_to_post(task):
        sync.report.requests += 1
        sent_at = echoes.now()
        comment_id = "" if sync.is_preview else await _put(sync, item, html, task.mark(COMMENT).remote)
        sync.uow.put(task.with_baselines({COMMENT: Baseline(digest(html), comment_id)}))
        sync.report.to_plane.append(Change(task.uid, "comment", after=comments.headline(task)))
        echoes.expect(item, sent_at)
    for question in comments.questions_to_post(task):
        sync.report.requests += 1
        sent_at = echoes.now()
        with ignoring(PlaneCode.EXTERNAL_ID_TAKEN):
            if not sync.is_preview:
                html = comments.question_html(question, item.created_by)
                await sync.ports.directory.plane.add_comment(
                    item.ref, html, comments.question_comment_id(item.id, question)
                )
            sync.report.to_plane.append(Change(task.uid, "comment", after=question.text))
            echoes.expect(item, sent_at)
        sync.uow.put(sync.task_of(item.id).with_posted(question))


async def _put(sync: SyncContext, item: Item, html: str, comment_id: str) -> str:
    plane = sync.ports.directory.plane
    if comment_id:
        with ignoring(PlaneCode.ISSUE_NOT_FOUND, PlaneCode.PLANE_ROUTE_NOT_FOUND):  # someone has deleted it
            await plane.update_comment(item.ref, comment_id, html)
            return comment_id
    try:
        return await plane.add_comment(item.ref, html, comments.status_comment_id(item.id))
    except ApmError as error:
        if error.code != PlaneCode.EXTERNAL_ID_TAKEN:
            raise
        comment_id = str(error.details["id"])
    await plane.update_comment(item.ref, comment_id, html)
    return comment_id
