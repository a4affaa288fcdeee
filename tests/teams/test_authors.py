"""With tokens, nobody can write a note as another."""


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
