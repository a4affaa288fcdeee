"""The MCP tools and the CLI. They turn calls into RPCs and replies into JSON, and hold no business rules."""
