import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.pipeline.manifest_output import write_complete_manifest

with run_job(snakemake) as job:
    write_complete_manifest(job)
