"""Other tools' files, and importing a source."""

import json

from tests.support.mcp_client import task

ISSUES = ".beads/issues.jsonl"
TASKS = ".taskmaster/tasks/tasks.json"


def tagged(**tags):
    return {name: {"tasks": tasks, "metadata": {"description": f"About {name}"}} for name, tasks in tags.items()}


def named(*titles):
    return [task(number, title=title, description=f"All about {title}") for number, title in enumerate(titles, 1)]


def imported(agent, **arguments):
    return agent.data("apm_plan", "import", **arguments)


def edges(nodes):
    return {name: node["dependencies"] for name, node in nodes.items() if node["dependencies"]}


def issue(name, *links, **fields):
    dependencies = [{"issue_id": name, "depends_on_id": target, "type": kind} for kind, target in links]
    return {
        "id": name,
        "title": f"Issue {name}",
        "status": "open",
        "priority": 2,
        "dependencies": dependencies,
    } | fields


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def backlog_task(name, title, *front_matter, body=""):
    return "\n".join(["---", f"id: {name}", f"title: {title}", *front_matter, "---", "", body])


BODY = """## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Show the board.
## Why
People ask.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 It scrolls
<!-- AC:END -->

## Implementation Plan

```md
## Description
```
"""

FEATURE = """# Tasks: Photo albums

## Phase 1: Setup

- [X] T001 Create the project
- [x] **T002** [P] Configure linting

## Phase 2: User Story 1 - Browse (Priority: P1)

**Goal**: See albums

**Independent Test**: Open the page and check that:
- albums show

- [x] T003 [P] [US1] Album model
- [ ] T004 [P] [US1] Photo model
  - with EXIF
- [ ] T005 [US1] Album service

## Phase 3: User Story 2 - Share (Priority: P3)

- [ ] T006 [P] [US2] Link model (depends on T001, T005)
- [ ] T007 [P] [US2] Mail

## Phase 4: User Story 3 - Print (Priority: P2)

- [ ] T008 [US3] Layout

## Phase 5: Polish

- [ ] T009 Docs

## Dependencies

- **User Story 3 (P2)**: Depends on User Story 1 completion - May integrate with US2
- Models (T003-T004) before T007
- T001 blocks T006, T007 blocks T008

```bash
- [ ] T901 An example
```
"""

TABLE = """# Tasks

| ID | Task | Depends On | Status |
|---|---|---|---|
| T001 | Add the parser [P] | - | [X] |
| T002 | Add the printer [P] | - | [ ] |
| T003 | Test the parser [P] | T001 | In progress |
"""
PARAGRAPHS = """````markdown
# Tasks

T001 - Add the parser [P]
- Status: completed

T002 [P]: Add the printer

T003 - Test the parser [P]
- **Status**: in progress (since Monday)
- Dependencies: T001

## Order
T001 - goes first
````
"""
