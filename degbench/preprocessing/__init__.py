"""From deposited values to comparable log2 values."""
