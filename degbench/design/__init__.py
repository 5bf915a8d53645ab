"""From sample fields to groups, a design matrix and a contrast matrix."""
