"""The batch of changes, which is the one way to edit a plan."""
