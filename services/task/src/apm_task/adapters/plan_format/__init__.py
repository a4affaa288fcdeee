"""artifacts.json: read leniently, written in one form. docs/file-format.md and artifacts.schema.json describe it."""

FORMAT_VERSION = 1
