"""The command line. Verbs call the tools, and import anything slow only when they run."""
