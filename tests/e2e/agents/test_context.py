from tests.support.commands import git
from tests.support.mcp_client import task, warning_codes


def test_it_warns_until_a_prerequisites_commit_is_in_this_checkout(agent, repository):
    report = {"kind": "completion", "text": "Done", "commit": "--help"}  # as a report over HTTP can leave
    agent.write_plan(task("1"), task("2", status="done", apm={"notes": [report]}), task("3", "1"), task("4", "2"))
    git(repository, "switch", "-c", "feature")
    git(repository, "commit", "--allow-empty", "-m", "The work")
    commit = git(repository, "rev-parse", "--short", "HEAD").stdout.strip()
    git(repository, "switch", "main")
    agent.call("apm_work", "complete", id="1", force=True, text="Done", commit=commit)
    reply = agent.call("apm_work", "context", id="3")
    assert warning_codes(reply) == ["COMMIT_NOT_IN_CHECKOUT"]
    assert commit in reply["data"]["context"].splitlines()[0]
    git(repository, "merge", "feature")
    assert warning_codes(agent.call("apm_work", "context", id="3")) == []
    assert warning_codes(agent.call("apm_work", "context", id="4")) == ["COMMIT_NOT_IN_CHECKOUT"]
