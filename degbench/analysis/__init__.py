"""One contrast of a preprocessed data set, from values to result tables."""
