"""Whether a branch has a commit's work, however it got there. Nothing here writes to git, so it works in a sandbox."""
