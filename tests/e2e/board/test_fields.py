"""The forms and the panel follow the gateway's table of fields."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, open_task
from tests.e2e.board.running import running_board
from tests.support.mcp_client import Agent

# The services must store a field, so two that they have stand in for new ones, under keys that no script knows.
ADD_TWO_FIELDS = """
from apm_gateway.tools.common.fields import FIELDS, Field, Kind
for key, kind, stored in [("effort", Kind.NUMBER, "complexity"), ("needs", Kind.LIST, "dependencies")]:
    FIELDS[key] = Field(key, key.title(), kind)
    vars(FIELDS[key])["attribute"] = stored
"""


def test_a_new_field_is_added_shown_and_edited_with_no_script_changed(blank_page, server, project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(ADD_TWO_FIELDS)
    page, agent = blank_page, Agent(server, project)
    agent.create("First")
    agent.create("Second")
    with running_board(project, env={"PYTHONPATH": str(tmp_path)}) as board:
        page.goto(board.url)
        button(page, "New task").click()
        for label, text in {"Title": "Third", "Effort": "4", "Needs": "1\n\n 2 "}.items():
            page.get_by_label(label, exact=True).fill(text)
        button(page, "Add task").click()
        shown = open_task(page, 3)
        expect(shown).to_contain_text("Effort4Needs1, 2")
        button(shown, "Edit").click()
        expect(page.get_by_label("Needs")).to_have_value("1\n2")
        page.get_by_label("Effort").fill("7")
        button(page, "Save").click()
        expect(shown).to_contain_text("Effort7Needs1, 2")
    assert (agent.get("3")["complexity"], agent.get("3")["dependencies"]) == (7, ["1", "2"])
