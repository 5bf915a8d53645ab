"""Numerical routines that the statistics share."""
