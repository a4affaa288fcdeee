"""A project's folder: where its plan and machine-local state are, and how to write there safely."""
