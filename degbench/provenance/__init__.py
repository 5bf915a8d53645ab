"""The manifest of a run, its archive, and their verification."""

DEFAULT_TOLERANCE = 1e-6
"""The relative difference that is allowed between a stored number and a rerun's."""
