"""Sample flags and summaries."""
