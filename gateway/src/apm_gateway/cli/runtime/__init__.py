"""How a verb is built from its action and run: its options, its errors and their remedies."""
