"""Checks that run variants of a contrast: a published table, and sensitivity."""
