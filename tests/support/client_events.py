"""What each coding client prints, cut down to the fields that are read."""

import json

from apm_runner.adapters.clients import CLIENTS


def read(client, *events, exit_code=0):
    """Give the outcome, and the progress at each line."""
    reader = CLIENTS[client]().reader()
    progress = [reader.feed(event if isinstance(event, str) else json.dumps(event)) for event in events]
    return reader.finish(exit_code), progress


def claude_says(*parts, model="claude"):
    return {"type": "assistant", "message": {"model": model, "content": list(parts)}}


def claude_error(text, status=None):
    result = {"type": "result", "subtype": "success", "is_error": True, "total_cost_usd": 0}
    synthetic = claude_says({"type": "text", "text": text}, model="<synthetic>")
    return [synthetic, result | {"api_error_status": status, "result": text}]


def claude_limit(**info):
    return {"type": "rate_limit_event", "rate_limit_info": {"resetsAt": 1_900_000_000, **info}}


def codex_error(text):
    return [{"type": "error", "message": text}, {"type": "turn.failed", "error": {"message": text}}]


def gemini_error(text):
    return [{"type": "result", "status": "error", "error": {"message": f"[API Error: {text}]"}}]


def opencode_log(text, message='"stream error"'):
    return f'timestamp=2026-01-01T00:00:00Z level=ERROR run=1 message={message} agent=build error.error="{text}"'


def opencode_error(text, status=None, name="APIError"):
    return {"type": "error", "error": {"name": name, "data": {"message": text, "statusCode": status or ""}}}


RUN = {"command": "pytest -q"}
WORKING = {
    "claude": [
        {"type": "system", "subtype": "init", "mcp_servers": [{"name": "agentpm", "status": "connected"}]},
        claude_says({"type": "text", "text": "First I test."}, {"type": "tool_use", "name": "Bash", "input": RUN}),
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "3 passed"}]}},
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "1"},
        {"type": "item.started", "item": {"type": "command_execution", "command": "/bin/bash -lc 'pytest -q'"}},
        {"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": "3 passed\n"}},
    ],
    "gemini": [
        {"type": "message", "role": "user", "content": "The prompt"},
        {"type": "message", "role": "assistant", "content": "First I test.", "delta": True},
        {"type": "tool_use", "tool_name": "run_shell_command", "parameters": RUN},
        {"type": "tool_result", "status": "success", "output": "3 passed"},
    ],
    "opencode": [
        {"type": "tool_use", "part": {"tool": "bash", "state": {"input": RUN, "output": "3 passed\n"}}},
        {"type": "step_finish", "part": {"cost": 0.25}},
    ],
}
REPORT = "Fixed the 429 on login.\nIt was the usage limit."  # an agent's words are no client's error
ENDING = {
    "claude": [
        claude_says({"type": "text", "text": REPORT}),
        {"type": "result", "is_error": False, "result": REPORT, "total_cost_usd": 0.75},
    ],
    "codex": [{"type": "item.completed", "item": {"type": "agent_message", "text": REPORT}}],
    "gemini": [
        *({"type": "message", "role": "assistant", "content": piece} for piece in (REPORT[:9], REPORT[9:])),
        {"type": "result", "status": "success"},
    ],
    "opencode": [{"type": "text", "part": {"text": REPORT}}, {"type": "step_finish", "part": {"cost": 0.5}}],
}
RETRYING = {
    "claude": {"type": "system", "subtype": "api_retry", "error_status": 429},
    "gemini": "Attempt 1 failed with status 429. Retrying with backoff...",
    "opencode": opencode_log("AI_APICallError: This request would exceed your rate limit"),
}
