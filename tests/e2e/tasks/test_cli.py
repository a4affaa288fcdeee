import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.text import Text

from apm_gateway.cli.runtime.index import read_index
from tests.support.commands import agentpm
from tests.support.mcp_client import AGENTPM, task
from tests.support.terminal import terminal


def test_a_person_adds_edits_and_finishes_tasks_from_a_subfolder(agent):
    agentpm("add", "Schema", "--priority", "high", cwd=agent.root)
    inner = agent.root / "src/deep"
    inner.mkdir(parents=True)
    agentpm("add", "API", "--after", "1", cwd=inner)
    agentpm("add", "Routes", "--parent", "2", cwd=inner)
    agentpm("edit", "2", "--details", "Use REST", cwd=inner)
    agentpm("status", "1", "done", cwd=inner)
    shown = agentpm("next", cwd=inner).stdout
    assert all(part in shown for part in ("2  API", "Use REST", "Start with 2.1"))
    assert "1 of 2 tasks done" in agentpm("status", "--project", agent.root, cwd="/").stdout
    listed = json.loads(agentpm("list", "--status", "pending", "--subtasks", "--json", cwd=inner).stdout)
    assert [each["subtasks"][0]["title"] for each in listed["data"]["tasks"]] == ["Routes"]


def test_a_person_claims_reports_and_undoes(agent):
    agent.write_plan(task("1"), task("2", "1"))
    claim_id = agentpm("claim", "--agent", "ana", cwd=agent.root).stdout.split()[-1]
    refused = agentpm("status", "1", "done", cwd=agent.root, expect=4).stderr
    assert "claimed by ana" in refused
    assert "--force" in refused
    assert "unblocks 2" in agentpm("complete", "1", "Built it", "--claim-id", claim_id, cwd=agent.root).stdout
    assert "Built it" in agentpm("context", "2", cwd=agent.root).stdout
    assert "in-progress → done" in agentpm("history", "1", cwd=agent.root).stdout
    agentpm("undo", "2", cwd=agent.root)
    agentpm("release", "1", "--claim-id", claim_id, cwd=agent.root)
    assert agent.get("1")["status"] == "pending"


def test_mistakes_get_a_message_and_a_meaningful_exit_code(agent):
    assert "`agentpm plan FILE`" in agentpm("list", cwd=agent.root, expect=3).stderr
    agent.create()
    assert "one of pending" in agentpm("status", "1", "finished", cwd=agent.root, expect=2).stderr
    failure = json.loads(agentpm("show", "9", "--json", cwd=agent.root, expect=3).stdout)
    assert failure["error"]["code"] == "TASK_NOT_FOUND"


def test_task_text_cannot_drive_the_terminal(agent):
    hostile = "[red]x[/] \x1b]0;owned\x07\x1b[2J\x9b1m\r\u202e"
    agent.write_plan(task("1", hostile, title=hostile, details=hostile, **{hostile: hostile}))
    for arguments in (["list"], ["show", "1"], ["context", "1"], ["show", "1", "--json"]):
        done = agentpm(*arguments, cwd=agent.root, env={"NO_COLOR": "1"})
        assert "[red]x[/]" in done.stdout
        assert not set("\x1b\x07\x9b\u202e") & set(done.stdout + done.stderr)


def test_help_lists_every_verb_and_imports_none(project):
    command = [sys.executable, "-X", "importtime", "-m", "apm_launcher", "--help"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    assert [name for name in (*read_index(), "service", "health") if f"\n  {name} " not in done.stdout] == []
    assert re.findall(r"\| +(grpc|google|asyncio|rich|apm_gateway.tools)\b", done.stderr) == []


def test_a_remedy_can_be_pasted_and_keeps_the_plan(agent):
    title = "-it's $HOME; `apm_task get_all`"
    assert title in agentpm("add", "--file", "my plan.json", "--", title, cwd=agent.root).stdout
    refused = agentpm("complete", "--file", "my plan.json", "--", "1", title, cwd=agent.root, expect=2).stderr
    command = re.search(r"without a claim, run `agentpm (.*)`", refused)[1]
    agentpm(*shlex.split(command), cwd=agent.root)
    done = agent.call("apm_task", "get_single", id="1", file="my plan.json")["data"]["task"]
    assert (done["status"], done["notes"][-1]["text"]) == ("done", title)
    assert "CHANGE must be a number" in agentpm("undo", "", "--file", "my plan.json", cwd=agent.root, expect=2).stderr


def test_a_list_fits_a_narrow_terminal_and_is_whole_in_a_pipe(agent):
    title = "数据库 " + "long " * 30 + "end"
    agent.write_plan(task("1", title=title, priority="high"))
    for env, has_colour in (({}, True), ({"NO_COLOR": "1"}, False)):
        with terminal("list", cwd=agent.root, env={"COLUMNS": "40", **env}) as screen:
            assert screen.finish() == 0
        assert ("\x1b[36m" in screen.text) is has_colour
        lines = Text.from_ansi(screen.text).plain.splitlines()
        assert max(map(cell_len, lines)) == 40
        assert lines[2].endswith("…  ○")
    assert f"1   {title}  ○ pending  high" in agentpm("list", cwd=agent.root, env={"COLUMNS": "40"}).stdout


def test_an_output_that_lacks_our_characters_still_gets_the_list(agent):
    agent.write_plan(task("1"))
    assert "Task 1  ? pending" in agentpm("list", cwd=agent.root, env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize("arguments", [["list"], ["list", "--json"], ["export"]], ids=" ".join)
def test_a_closed_pipe_ends_a_verb_quietly(agent, arguments):
    agent.write_plan(task("1"))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*AGENTPM, *arguments], cwd=agent.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_messages_name_commands_and_options_rather_than_tools(agent):
    agent.write_plan(task("1", status="cancelled"), task("2", "1"))
    assert "`agentpm undepend 2 1`" in agentpm("why", "2", cwd=agent.root).stdout
    assert "--test-strategy" in agentpm("edit", "2", cwd=agent.root, expect=2).stderr
    assert "--lease must be" in agentpm("claim", "--lease", "0", cwd=agent.root, expect=2).stderr
    assert "Check --project" in agentpm("list", "-C", "nowhere", cwd=agent.root, expect=2).stderr


def test_the_shell_is_offered_verbs_and_ids_but_nothing_to_run(agent):
    agent.write_plan(task("1", title="Add $(date) `id`"), task("2"))

    def offered(line):
        env = {"_AGENTPM_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": line}
        return agentpm(cwd=agent.root, env=env).stdout

    assert '"schedule"' in offered("agentpm sch")
    assert '(("1":"Add date id"\n"2":"Task 2"))' in offered("agentpm show ")


def test_a_setting_that_cannot_be_used_is_named(agent):
    failure = agentpm("list", "--json", cwd=agent.root, env={"APM_DATABASE_URL": "nonsense"}, expect=2).stdout
    assert json.loads(failure)["error"]["code"] == "NOT_CONFIGURED"


def test_a_pipe_gets_lines_that_are_neither_wrapped_nor_padded(agent):
    words = "long " * 11 + "end"
    agent.write_plan(task("1", title=words, description=f"{words}\n\nShort"), task("2"))
    agentpm("add", words, cwd=agent.root)
    agentpm("ask", "2", f"{words}\n\nShort", cwd=agent.root)
    agentpm("note", "--scope", "project", words, cwd=agent.root)
    for verb in ("show 1", "inbox", "history", "rules", "doctor"):
        shown = agentpm(*verb.split(), cwd=agent.root, env={"COLUMNS": "40"}).stdout
        assert " \n" not in shown
        assert words in shown or verb == "doctor"


def test_a_packet_tells_a_persons_notes_from_progress_and_from_other_agents_notes(agent):
    agent.write_plan(task("1"))
    claim_id = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agentpm("note", "1", "Use no ORM", cwd=agent.root)
    agent.call("apm_work", "note", id="1", text="The schema moved")
    for step in range(40):
        agent.call("apm_work", "note", id="1", text=f"Step {step}. " * 30, claimId=claim_id)
    packet = agent.data("apm_work", "context", id="1")["context"]
    people, others, progress = packet.split("\n## ")[-3:]
    assert all(each in people for each in ("people's notes", "Use no ORM"))
    assert all(each in others for each in ("Earlier notes", "The schema moved"))
    assert all(each in progress for each in ("Progress", "Step 39."))


def test_the_command_names_a_requirement_that_no_task_serves(agent):
    requirements = [{"id": "R1", "title": "Sign in"}, {"id": "R2", "title": "Pay"}]
    agent.write_plan(task("1", apm={"requirements": ["R1"]}), metadata={"apm": {"requirements": requirements}})
    assert [each["id"] for each in agent.data("apm_plan", "coverage")["uncovered"]] == ["R2"]
    assert "no task" in agentpm("coverage", cwd=agent.root).stdout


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


def test_in_a_terminal_yes_confirms_clearing_subtasks(agent):
    agent.write_plan(task("1", subtasks=[task(1, status="done")]))
    assert "--yes" in agentpm("delete", "1", "--subtasks", cwd=agent.root, expect=4).stderr
    agentpm("delete", "1", "--subtasks", "--yes", cwd=agent.root)
    assert agent.get("1")["subtasks"] == []
