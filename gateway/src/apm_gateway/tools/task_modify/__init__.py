"""`apm_task_modify`."""
