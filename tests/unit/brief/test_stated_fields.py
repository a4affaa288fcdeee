from apm_brief.domain.documents import read_brief
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.outline import draft_outline

DOCUMENT = """# Shop
## Features
### Sign in
- Type: Epic
- **Labels:** api, auth
- Files: `src/**/*.py`, web/*.{js,ts}
- Passkeys
"""


def test_a_feature_states_the_fields_of_its_task():
    [task] = draft_outline(read_brief(DOCUMENT)).tasks
    stated = {"type": "epic", "labels": ("api", "auth"), "files": ("src/**/*.py", "web/*.{js,ts}")}
    assert task.fields.items() >= stated.items()
    assert [subtask.title for subtask in task.subtasks] == ["Passkeys"]


def test_lines_about_the_product_state_nothing():
    assert stated_fields("Files: upload, share\nLabels: users can add them\nType: sans-serif") == {}
