"""The tools, a module for each group of actions. `toolkit.catalog` imports every module here."""
