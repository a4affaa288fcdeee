"""The coding clients that the runner knows by name."""

from collections.abc import Callable, Mapping

from apm_runner.adapters.clients import claude, codex, gemini, opencode
from apm_runner.application.agents import Client

CLIENTS: Mapping[str, Callable[[], Client]] = {
    "claude": claude.ClaudeCode,
    "codex": codex.Codex,
    "gemini": gemini.GeminiCli,
    "opencode": opencode.Opencode,
}
# Globs of the empty files that sandboxes make in a worktree, to mount over. They are not an agent's work.
STAND_INS = (*claude.STAND_INS, *codex.STAND_INS, *gemini.STAND_INS)
