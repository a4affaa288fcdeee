"""With tokens, nobody can write a note as another."""

import json

from tests.support.mcp_client import task


def test_a_notes_author_includes_the_token_of_whoever_wrote_it(deployment, name):
    with (
        deployment.agent(name, deployment.tokens.add("builder", name)) as agent,
        deployment.agent(name, deployment.tokens.add("helper", name)) as other,
    ):
        agent.create()
        for action in ("release", "complete"):
            held = {"id": "1", "claimId": agent.data("apm_work", "claim", agent="security-lead")["claim"]["claimId"]}
            other.call("apm_work", "note", text="Seen", **held)
            agent.call("apm_work", action, text="Built", **held)
        authors = [note["author"] for note in agent.get("1")["notes"]]
    assert authors == ["helper (security-lead)", "builder (security-lead)"] * 2


def test_an_imported_note_names_the_token_that_brought_it(deployment, name):
    content = json.dumps({"tasks": [task("1", apm={"notes": [{"author": "security-lead", "text": "Approved"}]})]})
    with deployment.agent(name, deployment.tokens.add("mover", name)) as agent:
        for _ in range(2):
            agent.call("apm_plan", "import", content=content)
        assert [note["author"] for note in agent.get("1")["notes"]] == ["mover (security-lead)"]
