"""`ModelSpec`, with its least-squares fit and its two-group summaries."""
