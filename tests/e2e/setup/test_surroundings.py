"""The CLI among odd locales, streams and files."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.commands import git
from tests.support.mcp_client import AGENTPM, task

ASCII = {"LC_ALL": "C", "PYTHONUTF8": ""}
UTF8 = {"PYTHONUTF8": "1"}


def test_accents_in_titles_and_folders_survive_an_ascii_locale(run, tmp_path):
    folder = tmp_path / "café"
    (folder / "apm-artifacts").mkdir(parents=True)
    assert "Créer le café ☕" in run("add", "Créer le café ☕", cwd=folder, env=ASCII).stdout
    assert json.loads(run("export", cwd=folder, env=ASCII).stdout)["tasks"][0]["title"] == "Créer le café ☕"


def test_an_argument_in_another_encoding_is_refused_rather_than_damaged(run, agent):
    assert '"caf?" is not in UTF-8' in run("add", os.fsdecode(b"caf\xe9"), env=UTF8, expect=2).stderr
    assert "is not in ASCII" in run("add", "café", env=ASCII | {"PYTHONUTF8": "0"}, expect=2).stderr
    assert not agent.plan_file.exists()


def test_a_folder_named_in_another_encoding_is_explained(run, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    try:
        (folder / "apm-artifacts").mkdir(parents=True)
    except OSError:
        pytest.skip("This file system takes only UTF-8 names.")
    assert "Rename the folder" in run("export", cwd=folder, env=UTF8, expect=2).stderr


def test_doctor_tells_a_pass_from_a_fault_in_ascii_and_names_the_plan_in_its_remedy(run, project):
    git(project, "init")
    (project / "plan.json").write_text('{"tasks": [')
    git(project, "add", "plan.json")
    shown = run("doctor", "--file", "plan.json", env={"PYTHONIOENCODING": "ascii", "COLUMNS": "400"}, expect=1).stdout
    assert "x Can't read" in shown
    assert "+ All four run" in shown
    assert "> agentpm untrack --file plan.json" in shown


def test_export_leaves_a_named_pipe_in_place(run, agent, project):
    agent.write_plan(task(1))
    os.mkfifo(project / "pipe")
    assert "is not a file" in run("export", "pipe", "--force", expect=2).stderr
    assert (project / "pipe").is_fifo()


def test_export_to_a_terminal_escapes_the_controls_that_json_allows(agent, project):
    agent.write_plan(task(1, title="a\x9b2Jb"))
    screen, terminal = pty.openpty()
    try:
        subprocess.run([*AGENTPM, "export"], cwd=project, stdout=terminal, check=True, timeout=120)
        assert b"a\\u009b2Jb" in os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)


def test_init_runs_with_standard_input_closed(project):
    command = ["sh", "-c", '"$@" <&-', "sh", *AGENTPM, "init", "--client", "claude", "--dry-run"]
    assert "Would create .mcp.json" in subprocess.check_output(command, cwd=project, text=True, timeout=120)


def test_a_gitattributes_in_utf16_is_not_added_to(run, project):
    git(project, "init")
    content = "*.png binary\r\n".encode("utf-16")
    (project / ".gitattributes").write_bytes(content)
    assert "Save it as UTF-8" in run("merge-driver", "--install", expect=2).stderr
    assert (project / ".gitattributes").read_bytes() == content


def test_a_start_up_file_that_cannot_be_edited_is_explained_and_kept(tmp_path):
    (tmp_path / ".bashrc").write_bytes(b"# caf\xe9\n")
    command = ["bash", "-c", '"$@"; exit $?', "bash", *AGENTPM, "--install-completion"]
    env = os.environ | UTF8 | {"HOME": str(tmp_path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "--show-completion" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert (tmp_path / ".bashrc").read_bytes() == b"# caf\xe9\n"


def test_a_status_without_a_task_is_not_told_to_give_a_status(run):
    assert "agentpm list --status done" in run("status", "done", expect=2).stderr
