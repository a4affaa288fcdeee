import json

import pytest


@pytest.fixture
def save(project):
    """Write a file in the project, or beside it if the name starts with "../"."""

    def save(name, content):
        path = (project / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def nodes(agent):
    """Give the stored tasks and subtasks by id."""

    def nodes():
        listed = [node for task in agent.stored()["tasks"] for node in (task, *task["subtasks"])]
        by_id = {node["id"]: node for node in listed}
        assert len(by_id) == len(listed)
        return by_id

    return nodes
