"""Types and small helpers that every stage shares."""
