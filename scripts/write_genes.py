import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.gene_output import write_genes
from degbench.pipeline.job import run_job

with run_job(snakemake) as job:
    write_genes(job)
