"""Combine the contrasts of several studies by gene."""
