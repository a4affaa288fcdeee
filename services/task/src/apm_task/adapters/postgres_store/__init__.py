"""Plans as rows in PostgreSQL. Each replica holds a plan in memory, and fetches only the rows that changed since."""
