"""Adding another tool's tasks, or a copy's, to a plan."""
