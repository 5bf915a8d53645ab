"""Collections of gene sets: GMT files, and those that are fetched by name."""
