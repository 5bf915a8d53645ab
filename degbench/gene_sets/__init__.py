"""Gene-set tests of a contrast."""
