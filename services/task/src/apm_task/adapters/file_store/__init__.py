"""Keeps each plan in its artifacts.json, and what is local to the machine in a SQLite file out of git's reach."""
