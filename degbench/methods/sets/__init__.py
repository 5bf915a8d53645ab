"""Tests of gene sets, on arrays."""
