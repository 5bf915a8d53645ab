import degbench.common.process_setup  # noqa: F401
from degbench.analysis.main_fit import MainFit
from degbench.analysis.pair_tables import write_pair_tables
from degbench.methods.plugins import load_registry
from degbench.pipeline.contrast_input import load_contrast_model
from degbench.pipeline.job import run_job

with run_job(snakemake) as job:
    fit = MainFit(load_contrast_model(job), load_registry(job.params.plugins))
    write_pair_tables(fit, job.directory)
