"""Setting a project up for coding agents, and checking that it is."""
