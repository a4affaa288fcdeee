"""The dependency service: edge edits, and questions about a plan's graph."""
