"""What each write did, taking it back, and noticing when git has."""
