"""The tools, a module for each group of actions. `apm_gateway.dispatch` imports every module here."""
