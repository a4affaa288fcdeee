"""What the planning tests do again and again."""

import threading

from tests.support.model_server import sensible
from tests.support.services import eventually

CREATE, STATUS, RESULT = (f"apm_project_brief_{name}" for name in ("create", "status", "result"))
MODIFY, COMPLEXITY = "apm_task_modify", "apm_complexity_node"

PRD = """# Larder

Larder keeps track of what is in a kitchen.

## Phase 1: Basics

### Accounts

People sign in with an emailed link.

- Send the link
- Check the link

### Shelves

Every shelf lists its jars and their dates.

- Add a jar
- Remove a jar

## Phase 2: Cooking

### Recipes

Suggest dishes from what is on the shelves.

- Match ingredients

## Phase 3: Shopping

### Shopping list

Whatever runs low goes on a list.
"""
LONG_PRD = PRD + "\n## Appendix\n\n" + "A line of background.\n\n" * 4000


def many_features(count):
    return "# Big\n\n## Features\n\n" + "".join(f"### Feature {n}\n\nIt does thing {n}.\n\n" for n in range(count))


def ended(agent, operation_id):
    return eventually(
        lambda: (status := agent.call(STATUS, operationId=operation_id))["status"] != "running" and status
    )


def start(agent, document=PRD, **arguments):
    return agent.call(CREATE, content=document, generate=True, **arguments)["operationId"]


def result_of(agent, operation_id):
    ended(agent, operation_id)
    return agent.call(RESULT, operationId=operation_id)


def generate(agent, document=PRD, **arguments):
    return result_of(agent, start(agent, document, **arguments))


def generate_from(agent, path):
    return result_of(agent, agent.call(CREATE, input=path, generate=True)["operationId"])


def titles(tasks):
    return [task["title"] for task in tasks]


def warned(reply, code):
    return " ".join(warning["message"] for warning in reply.get("warnings", ()) if warning["code"] == code)


def is_valid(agent):
    return agent.data("apm_dependencies", "validate")["validationResults"]["valid"]


class Gate:
    """A model that thinks until it is told to answer."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, asked):
        self.reached.set()
        self.opened.wait(60)
        return sensible(asked)
