"""Several documents in one plan, though they have the same title."""

import json
import shutil

import pytest

from tests.e2e.planning.steps import CREATE, MODIFY, result_of, titles, warned
from tests.support.commands import agentpm
from tests.support.paths import FORMATS

SAMPLES = FORMATS / "v1-documents"  # the plan and the brief are what version 0.1.0 made of the two documents
AUTH, BILLING = ((SAMPLES / name).read_text() for name in ("auth.md", "billing.md"))
NO_REFUNDS = BILLING.partition("### Refunds")[0]


def given(agent, name, text, by_path=True):
    (agent.root / name).write_text(text)
    return {"input": name} if by_path else {"content": text}


def plan(agent, *document):
    return result_of(agent, agent.call(CREATE, generate=True, **given(agent, *document))["operationId"])


def cancelled(agent, *document, **more):
    return titles(agent.data("apm_plan", "revise", **given(agent, *document), **more)["obsolete"])


def listed(agent, document):
    return [task["id"] for task in agent.data("apm_task", "get_all", document=document)["tasks"]]


def brief_of(agent, task_id):
    context = agent.call(MODIFY, "expand", id=task_id)["data"]["workOrder"]["context"]
    return ["Argon2" in context, "whole cents" in context]


@pytest.fixture
def both(agent):
    plan(agent, "auth.md", AUTH)
    plan(agent, "billing.md", BILLING)
    return agent


@pytest.mark.parametrize("by_path", [True, False])
def test_revising_one_leaves_the_other(agent, by_path):
    shared = "\n### Tests\n\n"
    plan(agent, "auth.md", f"{AUTH}{shared}Cover each way in.", by_path)
    made = plan(agent, "billing.md", f"{BILLING}{shared}Totals add up to the cent.", by_path)
    assert (made["addedCount"], made["taskCount"], warned(made, "BRIEF_CHANGED")) == (3, 3, "")
    assert cancelled(agent, "billing.md", NO_REFUNDS, by_path) == ["Refunds", "Tests"]


def test_a_document_that_was_never_planned_cancels_nothing(agent):
    plan(agent, "auth.md", AUTH)
    assert cancelled(agent, "billing.md", BILLING) == []
    assert listed(agent, "billing") == ["3", "4"]


def test_each_has_its_own_brief_and_packets(both):
    assert (brief_of(both, "1"), brief_of(both, "3")) == ([True, False], [False, True])
    saved = {path.name: "Argon2" in path.read_text() for path in both.plan_file.parent.glob("project-brief*")}
    assert saved == {"project-brief.md": True, "project-brief.billing.md": False}
    packet = both.data("apm_work", "claim", agent="ana", document="billing.md")["context"]
    assert ["Invoices" in packet, "whole cents" in packet, "Argon2" in packet] == [True, True, False]


def test_its_tasks_are_a_group(both):
    both.call(MODIFY, "create", title="Loose")
    assert (listed(both, "auth.md"), listed(both, "./billing.md")) == (["1", "2"], ["3", "4"])
    assert "auth.md, billing.md" in both.error("apm_task", "get_all", document="tax.md")["message"]
    assert "Invoices" in agentpm("next", "--document", "billing", cwd=both.root).stdout
    for each in ("3", "4"):
        both.set_status(each, "done")
    assert "run `agentpm claim`." in agentpm("claim", "--document", "billing", cwd=both.root).stdout


def test_a_moved_file_and_a_saved_brief_are_the_same_document(both):
    saved = both.plan_file.with_name("project-brief.billing.md")
    saved.write_text(saved.read_text().replace("one invoice", "a PDF"))
    assert titles(both.data("apm_plan", "revise", input=str(saved))["changed"]) == ["Invoices"]
    assert listed(both, "billing.md") == ["3", "4"]
    assert cancelled(both, "money.md", NO_REFUNDS.replace("one invoice", "a PDF")) == ["Refunds"]
    assert listed(both, "money.md") == ["3", "4"]


def test_a_rewritten_document_is_known_by_its_path_or_by_being_named(both):
    anew = "# Shop\n\n## Features\n\n### {}\n\nNothing like before.\n"
    assert cancelled(both, "billing.md", anew.format("Taxes")) == ["Invoices", "Refunds"]
    assert cancelled(both, "new.md", anew.format("Passkeys"), document="auth") == ["Sign in", "Reset a password"]


def test_an_edit_on_disk_is_pointed_out_until_it_is_followed(both):
    (both.root / "auth.md").write_bytes(AUTH.replace("\n", "\r\n").encode("utf-8-sig"))
    assert warned(both.call("apm_plan", "coverage"), "DOCUMENT_CHANGED") == ""
    plan(both, "billing.md", NO_REFUNDS)  # which only adds
    assert warned(both.call("apm_plan", "coverage"), "DOCUMENT_CHANGED").startswith("billing.md has changed")
    assert "agentpm revise billing.md" in agentpm("status", cwd=both.root).stderr
    both.call("apm_plan", "revise", input="billing.md")
    (both.root / "auth.md").unlink()
    assert warned(both.call("apm_plan", "lint"), "DOCUMENT_CHANGED") == ""


@pytest.fixture
def released(agent):
    agent.plan_file.parent.mkdir(exist_ok=True)
    for name in ("artifacts.json", "project-brief.md"):
        shutil.copy(SAMPLES / name, agent.plan_file.parent)
    return agent


@pytest.mark.parametrize("first", ["auth.md", "billing.md"])
def test_documents_that_the_release_took_for_one_are_parted(released, first):
    before = [(task["id"], task["title"], task["status"]) for task in released.stored()["tasks"]]
    for name, text in sorted({"auth.md": AUTH, "billing.md": BILLING}.items(), key=lambda each: each[0] != first):
        assert cancelled(released, name, text, dryRun=True) == cancelled(released, name, text) == []
    assert [(task["id"], task["title"], task["status"]) for task in released.stored()["tasks"]] == before
    assert (listed(released, "auth.md"), listed(released, "billing.md")) == (["1", "2"], ["3", "4"])
    assert (brief_of(released, "1"), brief_of(released, "3")) == ([True, False], [False, True])
    assert cancelled(released, "billing.md", NO_REFUNDS) == ["Refunds"]
    released.call("apm_plan", "revise", **given(released, "auth.md", AUTH.replace("a password.", "a passkey.")))
    assert released.get("1")["description"].endswith("a passkey.")


def test_a_task_of_the_release_is_not_expanded_with_the_other_documents_brief(released):
    assert (brief_of(released, "1"), brief_of(released, "3")) == ([False, False], [False, True])


@pytest.mark.parametrize("first", ["revise", "plan"])
def test_they_are_parted_with_no_saved_brief_too_as_over_http(released, first):
    released.plan_file.with_name("project-brief.md").unlink()
    if first == "plan":
        plan(released, "billing.md", NO_REFUNDS, False)
    assert cancelled(released, "billing.md", NO_REFUNDS, False, dryRun=True) == ["Refunds"]
    assert cancelled(released, "billing.md", NO_REFUNDS, False) == ["Refunds"]
    assert cancelled(released, "auth.md", AUTH, False) == []
    assert [task["status"] for task in released.stored()["tasks"]] == ["pending"] * 3 + ["cancelled"]
    assert (brief_of(released, "1"), brief_of(released, "3")) == ([True, False], [False, True])
    assert cancelled(released, "auth.md", AUTH.replace("a password.", "a passkey."), False) == []
    assert "a passkey." in json.dumps(released.get("1"))


def test_a_word_of_its_path_names_a_document(agent):
    plan(agent, "001-auth.md", AUTH)
    plan(agent, "002-billing.md", BILLING)
    assert listed(agent, "billing") == listed(agent, "002-billing.md") != listed(agent, "auth")


def test_a_change_to_a_step_that_was_removed_reaches_its_task(agent):
    text = "# Post\n## Features\n### Notices\n- By day\n  - Send\n"
    plan(agent, "post.md", text)
    agent.call(MODIFY, "remove_subtask", id="1.1")
    agent.data("apm_plan", "revise", **given(agent, "post.md", f"{text}  - Pause\n"))
    [task] = agent.stored()["tasks"]
    assert ("Pause" in task["details"], task["subtasks"]) == (True, [])
