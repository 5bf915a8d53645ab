"""Delimited text, workbooks and DataFrames: matrices and sample sheets."""
