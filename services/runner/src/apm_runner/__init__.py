"""The runner: starts agents in worktrees, and lands their work."""
