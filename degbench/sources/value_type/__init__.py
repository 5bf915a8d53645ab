"""Infer what the deposited values are, from the metadata and the values."""
