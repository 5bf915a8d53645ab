import degbench.common.process_setup
from degbench.pipeline.job import run_job
from degbench.pipeline.jobs.summarize import write_claims

with run_job(snakemake) as job:
    write_claims(job)
