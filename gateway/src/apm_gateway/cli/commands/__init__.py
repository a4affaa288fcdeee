"""The verbs. Each module here has a `commands` Typer, which `apm_gateway.cli.app` adds."""
