"""The statistics. They see arrays only, and do no input or output."""

OPTIONAL_METHODS = ("deseq2", "limma_trend_robust", "stabilized_t_type_prose")
"""They run only when chosen. Planning a run reads this, and imports no numerical library."""
