"""From a document to the packets, and from a changed document to a follow-up."""

import json

from tests.e2e.planning.steps import warned
from tests.support.commands import agentpm

PRD = """# Ledger

## Constraints

- Runs offline

## Tech stack

- SQLite

## Non-goals

- A mobile app

## Features

### Export

Write the rows as CSV.

### Search

Find rows by text.

## Open questions

- Which currency?
"""


def planned(agent):
    assert agent.call("apm_project_brief_create", content=PRD, generate=True)["taskCount"] == 2


def packet(agent):
    return agent.data("apm_work", "context", id="2")["context"]


def finished(agent, name):
    agent.call("apm_work", "complete", id=name, force=True, text="Done")


def test_an_answer_whose_question_left_the_document_is_named_and_set_apart(agent):
    planned(agent)
    [item] = agent.data("apm_work", "inbox")["items"]
    agent.call("apm_work", "answer", id=item["id"], text="Euros")
    assert warned(agent.call("apm_plan", "revise", content=PRD.replace("SQLite", "DuckDB")), "ANSWER_KEPT") == ""
    assert "## Decided for the project" in packet(agent)

    settled = PRD.partition("## Open questions")[0].replace("by text", "by their price in dollars")
    for options in ({"dryRun": True}, {}):
        warning = warned(agent.call("apm_plan", "revise", content=settled, **options), "ANSWER_KEPT")
        assert "'Which currency?'" in warning
        assert "'Euros'" in warning
    [section] = [each for each in packet(agent).split("\n## ") if "Euros" in each]
    assert section.startswith("Decided before the document changed: ask if")
    assert warned(agent.call("apm_plan", "revise", content=settled.replace("SQLite", "DuckDB")), "ANSWER_KEPT") == ""

    [answer] = [each for each in agent.data("apm_plan", "rules")["rules"] if each["kind"] == "answer"]
    agent.call("apm_plan", "rules", remove=answer["id"])
    assert "Euros" not in packet(agent)


def test_generate_and_revise_keep_the_packets_current(agent):
    planned(agent)
    assert all(words in packet(agent) for words in ("Runs offline", "SQLite", "A mobile app", "Which currency?"))
    [item] = agent.data("apm_work", "inbox")["items"]
    agent.call("apm_work", "answer", id=item["id"], text="Euros")
    agent.call("apm_plan", "revise", content=PRD.replace("SQLite", "DuckDB"))
    assert [words in packet(agent) for words in ("SQLite", "DuckDB", "Euros")] == [False, True, True]
    agent.call("apm_project_brief_create", content=PRD, generate=True)
    assert [words in packet(agent) for words in ("SQLite", "DuckDB")] == [True, False]
    assert agent.data("apm_work", "inbox")["items"] == []


def test_a_changed_document_reopens_finished_work_once(agent):
    planned(agent)
    finished(agent, "1")
    changed = PRD.replace("CSV", "JSON")
    for dry_run in (True, False):
        [added] = agent.data("apm_plan", "revise", content=changed, dryRun=dry_run)["added"]
        assert (added["id"], "as CSV" in added["details"], "as JSON" in added["details"]) == ("3", True, True)
    assert agent.data("apm_plan", "revise", content=changed)["added"] == []
    again = agent.data("apm_plan", "revise", content=PRD.replace("CSV", "XML"))
    assert (again["added"], [each["id"] for each in again["changed"]]) == ([], ["3"])
    assert [each["id"] for each in agent.data("apm_plan", "coverage")["changed"]] == ["R1"]
    finished(agent, "3")
    assert agent.data("apm_plan", "coverage")["changed"] == []


def test_the_answer_to_a_work_order_can_change_a_requirement(agent):
    planned(agent)
    finished(agent, "1")
    token = agent.call("apm_plan", "revise", prompt="Export JSON")["data"]["workOrder"]["token"]
    assert "only a title" in agent.error("apm_plan", "submit", tasks=[{"id": "R1", "priority": "low"}])["message"]
    made = agent.data("apm_plan", "submit", token=token, tasks=[{"id": "R1", "description": "Write them as JSON."}])
    assert [each["id"] for each in (*made["added"], *made["requirements"]["changed"])] == ["3", "R1"]


def test_an_edit_of_the_file_is_a_change_too(agent):
    planned(agent)
    finished(agent, "1")
    agent.plan_file.write_text(agent.plan_file.read_text().replace('"text": "Write the rows as CSV', '"text": "JSON'))
    reply = agent.call("apm_plan", "coverage")
    assert (reply["data"]["covered"][0]["done"], reply["data"]["changed"][0]["tasks"]) == (0, ["1"])


def test_a_plan_without_guidance_takes_it_from_its_saved_brief(agent):
    planned(agent)
    stored = json.loads(agent.plan_file.read_text())
    del stored["metadata"]["apm"]["guidance"]
    older = agent.root / "older"
    (older / "apm-artifacts").mkdir(parents=True)
    (older / "apm-artifacts/artifacts.json").write_text(json.dumps(stored))
    (older / "apm-artifacts/project-brief.md").write_bytes(agent.plan_file.with_name("project-brief.md").read_bytes())
    assert "Runs offline" in agentpm("claim", cwd=older).stdout


def test_rules_in_a_terminal(agent):
    planned(agent)
    agentpm("note", "--scope", "project", "Use UTC", cwd=agent.root)
    assert "Use UTC" in packet(agent)
    name = agent.data("apm_plan", "rules")["rules"][-1]["id"]
    assert name in agentpm("rules", cwd=agent.root).stdout
    agentpm("rules", "--remove", name, cwd=agent.root)
    assert "Use UTC" not in packet(agent)
    agent.call("apm_work", "note", scope="project", text="Use UTC")
    assert agent.data("apm_plan", "rules", remove=name)["removed"]["text"] == "Use UTC"


def test_a_rewording_lasts_until_the_document_changes_that_feature(agent):
    def reworded(document):
        return [each["id"] for each in agent.data("apm_plan", "revise", content=document)["requirements"]["changed"]]

    planned(agent)
    agent.call("apm_plan", "submit", tasks=[{"id": "R1", "description": "Write the rows as JSON."}])
    assert reworded(PRD.replace("by text", "by date")) == ["R2"]
    assert reworded(PRD) == ["R2"]
    assert "as JSON" in agent.data("apm_work", "context", id="1")["context"]
    assert reworded(PRD.replace("CSV", "XML")) == ["R1"]
    assert reworded(PRD) == ["R1"]
