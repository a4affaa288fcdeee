"""`apm_project_brief_create`, `_status` and `_result`."""
