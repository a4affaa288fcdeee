"""`apm_plan`."""
