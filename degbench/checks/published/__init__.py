"""Find the variant of a contrast that reproduces a published table."""
