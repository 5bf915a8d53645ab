import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.pipeline.study_output import write_study_tables

with run_job(snakemake) as job:
    write_study_tables(job)
