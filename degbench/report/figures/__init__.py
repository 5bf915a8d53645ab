"""Matplotlib figures of contrasts and studies."""
