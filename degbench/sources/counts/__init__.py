"""Sequencing counts, from one table or from a file per sample."""
