"""The statistics, each a function of a `ModelSpec`."""
