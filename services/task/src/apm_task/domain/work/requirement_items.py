"""What the requirements leave for a person: a document's open questions, and changes that no task follows."""

from collections.abc import Iterator

from apm_errors import YOURS, listing, remedy
from apm_task.domain.plan.guidance import open_questions
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.requirements import coverage
from apm_task.domain.work.inbox import Item
from apm_text import shorten


def requirement_items(plan: Plan) -> Iterator[Item]:
    has_changes = any(each.wording != each.first_wording for each in plan.header.requirements)
    for served in coverage(plan).served if has_changes or any(task.wordings for task in plan.tasks) else ():
        if served.lacks_follow_up:
            ids, known = listing((task.id for task in served.old_work), 10), served.requirement
            text = f"It has changed since the work on {ids}, and no task brings that work up to date."
            revise = remedy("revise", "add one, from the document as it is now", input=YOURS)
            yield Item("changed", known.id, text, shorten(known.title, 200), (revise,))
    for question in open_questions(plan.header.guidance):
        answer = remedy("answer", "tell every agent", id=question.id, text=YOURS)
        yield Item("open-question", question.id, question.text, "", (answer,))
