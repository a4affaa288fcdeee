"""The `agentpm` command. It is the only package that knows the gateway and every service."""
