import json

from tests.support.commands import agentpm


def test_list_options_take_commas_globs_and_repeats(tmp_path):
    def run(*arguments):
        return json.loads(agentpm(*arguments, "--json", cwd=tmp_path).stdout)["data"]

    run("add", "First")
    run("add", "Second")
    options = ["--files", "src/{a,b}.py,docs", "--labels", "a,b", "--labels", "c", "--after", "1", "--after", "2"]
    made = run("add", "Third", *options)["task"]
    assert (made["files"], made["labels"]) == (["src/{a,b}.py", "docs"], ["a", "b", "c"])
    assert made["dependencies"] == ["1", "2"]
    assert [each["id"] for each in run("list", "-l", "a", "-l", "c", "-s", "done", "-s", "pending")["tasks"]] == ["3"]
    assert [each["id"] for each in run("list", "--ready")["tasks"]] == ["1", "2"]
    assert "labels" not in run("edit", "3", "--labels", "")["task"]
