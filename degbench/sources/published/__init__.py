"""Read a paper's gene table."""
