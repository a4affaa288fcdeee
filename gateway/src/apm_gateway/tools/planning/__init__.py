"""The tools that plan: the brief, expansion, complexity, and the answers to work orders."""
