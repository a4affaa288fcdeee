"""`apm_work`'s `ask` and `answer`."""

import re

from apm_contracts.task.v1 import inbox_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import STATUS_DEFERRED
from apm_errors import YOURS, remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common.arguments import CLAIM_ID, FORCE, ID
from apm_gateway.tools.common.task_json import STATUS_NAMES, task_row
from apm_gateway.tools.plan.rules import QUESTION_ID, add_guidance
from apm_gateway.tools.work.common import APM_WORK, TEXT
from apm_gateway.tools.work.refreshing import Refresh


@APM_WORK.action(
    "ask",
    "park it for a person's answer",
    required=[ID, TEXT.cli(help="The question, with what you found and the choices that you see.")],
    optional=[CLAIM_ID, FORCE],
    verb=Verb("ask id text", Section.WORK),
)
async def ask(call: Call) -> Reply:
    """Park a task until a person answers your question.

    Example: agentpm ask 4 "Are prices in euros or in cents?"
    """
    refresh = Refresh(call)
    task = (await call.ask(pb.AskQuestionResponse)).task
    await refresh.send(task)
    message = f"Task {task.id} is parked until a person answers." if task.parked_by else f"Asked about task {task.id}."
    ways = [remedy("claim", "get other work", agent=YOURS)] if task.status == STATUS_DEFERRED else []
    return call.answer({"task": task_row(task)}, worded(message, ways), taskId=task.id)


@APM_WORK.action(
    "answer",
    required=[ID, TEXT.cli(help="The answer, which the task's next holder is given.")],
    verb=Verb("answer id text", Section.WORK),
)
async def answer(call: Call) -> Reply:
    """Answer a parked task, so that work on it goes on, or a document's open question.

    Example: agentpm answer 4 "In cents"
    """
    if re.fullmatch(QUESTION_ID, call[ID]):
        return await add_guidance(call, call[TEXT], call[ID])
    task = (await call.ask(pb.AnswerQuestionResponse)).task
    message = f"Answered task {task.id}; it is {STATUS_NAMES[task.status]} now"
    return call.answer({"task": task_row(task)}, message, taskId=task.id)
