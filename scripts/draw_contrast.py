from pathlib import Path

import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.report.figures.contrast import save_contrast_figures

with run_job(snakemake) as job:
    save_contrast_figures(Path(job.input.summary).parent, job.directory)
