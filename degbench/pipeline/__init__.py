"""The library side of the Snakemake workflow: its jobs and its handlers."""
