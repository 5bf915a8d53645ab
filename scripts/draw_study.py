from pathlib import Path

import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.report.figures.chart import save_charts
from degbench.report.figures.study import draw_study
from degbench.studies.summary import Summary

with run_job(snakemake) as job:
    charts = draw_study(Summary.load(Path(job.input.summary).parent))
    save_charts(charts, job.directory, job.table_names)
