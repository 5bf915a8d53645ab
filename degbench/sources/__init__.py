"""Load a Dataset from an accession, a file or an in-memory object."""
