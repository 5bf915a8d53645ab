"""GEO accessions and file formats."""
