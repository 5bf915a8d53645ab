"""Errors, notes, array types and file output, which every package uses."""
