import degbench.common.process_setup  # noqa: F401
from degbench.analysis.contrast_tables import build_contrast_tables
from degbench.analysis.export import export_fit
from degbench.analysis.file_names import METHOD_TABLES
from degbench.analysis.main_fit import MainFit
from degbench.methods.plugins import load_registry
from degbench.pipeline.contrast_input import load_contrast_model
from degbench.pipeline.job import run_job

with run_job(snakemake) as job:
    fit = MainFit(load_contrast_model(job), load_registry(job.params.plugins))
    tables = build_contrast_tables(fit, job.wildcards.dataset, job.wildcards.contrast)
    tables.save(job.directory, METHOD_TABLES)
    tables.genes.to_feather(job.directory / "genes.arrow")
    export_fit(fit, job.directory)
