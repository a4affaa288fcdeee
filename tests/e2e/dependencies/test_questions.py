from tests.e2e.dependencies.pages import all_pages
from tests.support.mcp_client import task

TOOL = "apm_dependencies"


def test_answers_about_a_large_plan_are_paged_or_say_what_they_omit(agent):
    ids = [str(number) for number in range(1, 1_001)]
    agent.write_plan(*(task(each, title='"<' * 60) for each in ids), task("1001", *ids))
    assert [row["id"] for page in all_pages(agent, "why", id="1001") for row in page["rootBlockers"]] == ids
    waves = {}
    for page in all_pages(agent, "schedule", agents=300):
        for number, wave in enumerate(page["waves"], page["firstWave"]):
            waves.setdefault(number, []).extend(wave)
    assert list(waves.values()) == [ids[:300], ids[300:600], ids[600:900], ids[900:], ["1001"]]
    drawn = agent.data(TOOL, "graph", id="1001")
    assert len(drawn["mermaid"]) <= 30_000
    assert drawn["shownTasks"] + drawn["omittedTasks"] == 1_001
    assert f"and {drawn['omittedTasks']} more tasks" in drawn["mermaid"]
    assert "1001 · Task 1001" in drawn["mermaid"]
