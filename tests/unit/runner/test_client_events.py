"""What the runner makes of what each client prints."""

import time
from datetime import datetime

import pytest

from apm_runner.adapters.clients import CLIENTS, codex, gemini
from tests.support.client_events import (
    ENDING,
    REPORT,
    RETRYING,
    WORKING,
    claude_error,
    claude_limit,
    codex_error,
    gemini_error,
    opencode_error,
    opencode_log,
    read,
)


@pytest.mark.parametrize("client", CLIENTS)
def test_it_gives_steps_a_readable_log_the_report_and_any_cost(client):
    outcome, progress = read(client, "A warning", *WORKING[client], *ENDING[client])
    assert (outcome.report, outcome.error, outcome.fatal, outcome.limited_until) == (REPORT, "", "", None)
    assert outcome.cost == (0.75 if CLIENTS[client]().reports_cost else None)
    assert any("pytest -q" in each.step for each in progress)
    log = "\n".join(each.log for each in progress if each.log)
    assert log.startswith("A warning\n")
    assert log.endswith(f"\n  3 passed\n{REPORT}")
    assert "{" not in log


@pytest.mark.parametrize(
    ("client", "events", "exit_code", "remedy"),
    [
        ("claude", claude_error("Not logged in · Please run /login"), 1, "claude auth login"),
        ("claude", claude_error("The token has expired", 401), 1, "claude auth login"),
        ("claude", claude_error("Credit balance is too low", 400), 1, "Credit balance"),
        ("codex", codex_error("unexpected status 401 Unauthorized"), 1, "codex login"),
        ("codex", codex_error("Quota exceeded. Check your plan and billing details."), 1, "billing"),
        ("gemini", ["Please set an Auth method"], 41, "GEMINI_API_KEY"),
        ("gemini", gemini_error("API key not valid."), 144, "GEMINI_API_KEY"),
        ("opencode", [opencode_error("Refused", 401)], 1, "opencode auth login"),
    ],
)
@pytest.mark.parametrize("has_worked", [False, True])
def test_a_lost_account_would_fail_every_task(client, events, exit_code, remedy, has_worked):
    outcome, _ = read(client, *WORKING[client] * has_worked, *events, exit_code=exit_code)
    assert remedy in outcome.fatal
    assert outcome.limited_until is None


@pytest.mark.parametrize("client", CLIENTS)
def test_a_crash_is_fatal_only_before_the_model_has_answered(client):
    assert "unknown option" in read(client, "error: unknown option", exit_code=2)[0].fatal
    later, _ = read(client, *WORKING[client], "out of memory", exit_code=2)
    assert ("out of memory" in later.error, later.fatal) == (True, "")
    assert [read(client, exit_code=code)[0].fatal for code in (None, -9)] == ["", ""]


def test_a_prompt_that_is_too_long_fails_only_its_task():
    outcome, _ = read("claude", *claude_error("Prompt is too long", 400), exit_code=1)
    assert (outcome.error, outcome.fatal, outcome.report) == ("Prompt is too long", "", "")


def test_claude_is_stopped_if_it_lacks_the_tools():
    init = {"type": "system", "subtype": "init", "mcp_servers": [{"name": "agentpm", "status": "failed"}]}
    outcome, [progress] = read("claude", init, exit_code=None)
    assert progress.stop
    assert "agentpm doctor" in outcome.fatal


def test_opencode_names_the_cause_that_only_its_log_has():
    events = opencode_log("Model not found: a/b", "failed"), opencode_error("Check logs", name="UnknownError")
    assert "Model not found: a/b" in read("opencode", *events, exit_code=1)[0].fatal


def test_gemini_that_stops_itself_for_looping_has_not_finished():
    looped = {"type": "error", "message": "Loop detected, stopping execution"}
    outcome, _ = read("gemini", *WORKING["gemini"], looped, {"type": "result", "status": "success"})
    assert (outcome.error, outcome.fatal) == (looped["message"], "")


@pytest.mark.parametrize(
    ("client", "events", "exit_code", "until"),
    [
        ("claude", [claude_limit(status="rejected"), *claude_error("You've hit your limit", 429)], 1, 1_900_000_000),
        ("claude", [claude_limit(status="allowed"), *claude_error("Overloaded", 529)], 1, 0),
        ("codex", codex_error("exceeded retry limit, last status: 429 Too Many Requests"), 1, 0),
        ("gemini", gemini_error("You have exhausted your daily quota on this model."), 173, 0),
        ("gemini", gemini_error("Slow down"), 173, 0),
        ("opencode", [opencode_error("Slow down", 429)], 1, 0),
    ],
)
def test_a_limit_is_no_failure(client, events, exit_code, until):
    outcome, _ = read(client, *events, exit_code=exit_code)
    assert (outcome.limited_until, outcome.fatal) == (until, "")


@pytest.mark.parametrize("client", RETRYING)
def test_time_that_runs_out_during_retries_is_a_limit_unless_they_had_ended(client):
    assert read(client, *WORKING[client], RETRYING[client], exit_code=None)[0].limited_until == 0
    assert read(client, RETRYING[client], *WORKING[client], exit_code=None)[0].limited_until is None


def test_opencode_is_stopped_after_refusals_in_a_row():
    refused = [RETRYING["opencode"]] * 3
    _, progress = read("opencode", *refused, *WORKING["opencode"], *refused, refused[0], exit_code=None)
    assert [each.stop for each in progress] == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("or try again at 11:31 PM.", datetime(2027, 3, 5, 23, 32)),
        ("Try again at Jan 1st, 2028 12:05 AM.", datetime(2028, 1, 1, 0, 6)),
        ("Try again at 13:99 PM.", None),
        ("Try again later.", None),
    ],
)
def test_codex_says_in_prose_when_its_limit_ends(words, moment):
    assert codex.reset_time(words, datetime(2027, 3, 5, 9)) == (moment.timestamp() if moment else 0)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [("Suggested retry after 4000s.", 4000), ("Your quota will reset after 2h3m5s.", 7385), ("retry in 1.5s", 1.5)],
)
def test_gemini_says_how_long_to_wait(words, seconds):
    assert gemini.reset_time(words, 100) == 100 + seconds
    assert read("gemini", *gemini_error(f"No quota. {words}"), exit_code=173)[0].limited_until > time.time()
