"""HTTP transfers and the download cache."""
