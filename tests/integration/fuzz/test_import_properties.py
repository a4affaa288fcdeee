"""Random Task Master files, damaged ones too, grow and are imported into a plan that is in use."""

import json
import random

import pytest

from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.plan_format.document import write_plan
from apm_task.domain.imports.importing import import_sources
from tests.support.plan_files import edited, loaded


def grow(tasks, chance, prefix):
    """Add tasks and subtasks. Give the edges meant, as pairs of titles."""
    meant = set()
    for _ in range(chance.randint(1, 10)):
        parent = chance.choice([None, None, *tasks])
        siblings = parent["subtasks"] if parent else tasks
        name = chance.choice([len(siblings) + 1] * 3 + [1, f"slug-{len(siblings)}"])
        node = {"id": name, "title": f"{prefix} {chance.getrandbits(40)}", "dependencies": [], "subtasks": []}
        for target in chance.sample(siblings, min(len(siblings), 2)):
            first = next(each for each in siblings if each["id"] == target["id"])
            if first["id"] != name:
                node["dependencies"].append(target["id"])
                meant.add((node["title"], first["title"]))
        siblings.append(node)
    return meant


def imported(plan, tasks, name):
    import_sources(plan, read_sources([File(name, json.dumps({"tasks": tasks}).encode())], ""))
    return loaded(write_plan(plan.tasks, plan.header, plan.counters))


def contents(plan):
    return {node.title: node for task in plan.tasks for node in task.with_subtasks()}


@pytest.mark.parametrize("seed", range(3))
def test_every_task_and_edge_arrives_once_and_the_plan_keeps_its_own(seed):
    chance = random.Random(seed)
    for _ in range(40):
        plan = loaded(edited(b"", chance, chance.randint(0, 8)))
        own, used_up_to = contents(plan), plan.counters.task
        files, meant = {"a/tasks.json": [], "b/tasks.json": []}, set()
        for name in chance.choices(list(files), k=4):
            meant |= grow(files[name], chance, name)
            plan = imported(plan, files[name], name)
            once = list(plan.tasks)
            assert list(imported(plan, files[name], name).tasks) == once

        found = contents(plan)
        titles = [node["title"] for tasks in files.values() for task in tasks for node in (task, *task["subtasks"])]
        assert (plan.size, plan.repeated_ids, plan.missing_ids) == (len(own) + len(titles), set(), set())
        assert {(each, plan.get(name).title) for each in titles for name in found[each].dependencies} == meant
        assert all(found[title] == node for title, node in own.items())
        assert all(int(found[each].id) > used_up_to for each in titles if found[each].id.isdigit())
