import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.pipeline.report_output import build_report

with run_job(snakemake) as job:
    build_report(job)
