"""Gene symbols for probes."""
