"""The task service: the only writer of plans, and the keeper of their invariants."""
