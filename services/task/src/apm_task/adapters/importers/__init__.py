"""Other tools' files, read as sources to import. docs/importing.md says what becomes of each field."""
