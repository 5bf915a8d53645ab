"""`normalize: auto`, which aligns the samples of one contrast."""
