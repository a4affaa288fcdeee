"""`apm_work`, a module for each action."""
