"""The files of a saved data set. The workflow imports this without loading NumPy or pandas."""

DATASET_FILES = ("prepared.json", "values.npy", "floored.npy", "probes.arrow", "samples.arrow")
