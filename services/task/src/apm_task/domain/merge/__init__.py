"""Three-way merges: of one task, which undo uses too, and of whole plans, for git and `pull`."""
