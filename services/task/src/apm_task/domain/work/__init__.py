"""Which task comes next, who holds it, and what its agent is told."""
