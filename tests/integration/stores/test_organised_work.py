"""Fields, guidance and follow-ups hold on every replica, in each store."""

from functools import partial

from apm_task.application import asking, queries
from apm_task.domain.edit.changes import CreateTask, FollowUpRequirements, PutGuidance, PutRequirement
from apm_task.domain.plan.guidance import Guidance
from apm_task.domain.plan.task import Requirement, Status, TaskType
from apm_task.domain.work.filters import TaskFilter


def test_an_epics_parts_go_to_agents_whose_files_are_apart(new_replica):
    parts = (CreateTask({"title": name, "files": (name,)}, "", "1") for name in ("src", "src/a.py", "docs"))
    new_replica().apply(CreateTask({"title": "All", "type": TaskType.EPIC, "labels": ("web",)}), *parts)
    assert [new_replica().claim(name).task.id for name in "ab"] == ["1.1", "1.3"]
    wanted = TaskFilter(labels=frozenset({"web"}), ready=True)
    page = new_replica().read(partial(queries.list_tasks, wanted=wanted, token="", most=0, room=9, size=bool))
    assert [task.id for task in page.tasks] == ["1.2"]


def test_a_follow_up_has_the_difference_and_the_briefs_guidance(new_replica):
    stated = Guidance("constraint", "Runs offline", "shop"), Guidance("question", "Which currency?", "shop")
    new_replica().apply(
        PutRequirement(Requirement("", "Export", "As CSV", "shop/export"), "r"),
        CreateTask({"title": "Export", "requirements": ("r",), "status": Status.DONE}),
        PutGuidance("shop", stated),
    )
    new_replica().apply(PutRequirement(Requirement("R1", "Export", "As JSON", "shop/export")), FollowUpRequirements())
    packet = new_replica().claim().context.text
    assert all(words in packet for words in ("no longer says", "As CSV", "As JSON", "Runs offline"))
    assert [item.kind for item in new_replica().read(asking.inbox)] == ["open-question"]
