from tests.support.mcp_client import task


def serving(*requirements):
    return {"requirements": requirements}


def write(agent, *tasks, count):
    requirements = [{"id": f"R{n}", "title": f"Need {n}", "text": "x" * 300} for n in range(1, count + 1)]
    agent.write_plan(*tasks, metadata={"apm": {"requirements": [*requirements, {"id": "R999", "retired": True}]}})


def test_coverage_gives_progress_and_the_gaps_on_both_sides(agent):
    parts = [task("2.1", status="done", apm=serving("R2")), task("2.2", apm=serving("R2"))]
    write(
        agent,
        task("1", status="done", apm=serving("R1")),
        task("2", subtasks=parts, apm=serving("R1", "R2")),
        task("3", status="cancelled", apm=serving("R3")),
        task("4", apm=serving("R999")),
        count=3,
    )
    data = agent.data("apm_plan", "coverage")
    assert [(each["id"], each["tasks"], each["done"], each["percentage"]) for each in data["covered"]] == [
        ("R1", ["1", "2"], 1, 50),
        ("R2", ["2.1", "2.2"], 1, 50),
    ]
    assert ([each["id"] for each in data["uncovered"]], data["tasksWithoutRequirement"]) == (["R3"], ["4"])
    for name, expected in (("R2", ["R2"]), ("1", ["R1"]), ("2", ["R1", "R2"])):
        assert [each["id"] for each in agent.data("apm_plan", "coverage", id=name)["covered"]] == expected


def test_coverage_comes_in_pages(agent):
    write(agent, count=200)
    first = agent.data("apm_plan", "coverage")
    second = agent.data("apm_plan", "coverage", cursor=first["nextCursor"])
    assert [each["id"] for each in first["uncovered"] + second["uncovered"]] == [f"R{n}" for n in range(1, 201)]
