import degbench.common.process_setup  # noqa: F401
from degbench.gene_sets.calibration import calibrate_gene_sets
from degbench.gene_sets.matching import match_sets
from degbench.gene_sets.summary import check_gene_sets
from degbench.pipeline.contrast_input import load_contrast_model
from degbench.pipeline.job import run_job
from degbench.report.figures.checks import save_check
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.findings import GeneSetSettings
from degbench.sources.gene_sets.collections import load_collections

with run_job(snakemake) as job:
    model, settings = load_contrast_model(job), GeneSetSettings.parse(job.params.sets)
    job.record_inputs(settings.gene_set_files)
    matched = match_sets(load_collections(settings.gene_sets), model, settings)
    if job.params.check == "gene_sets":
        check = check_gene_sets(model, matched)
    else:
        calibration = CalibrationSettings.parse(job.params.calibration)
        check = calibrate_gene_sets(model, matched, calibration)
    save_check(check, job.directory, job.wildcards.dataset, job.wildcards.contrast)
    job.messages.append(check.summary.outline.conclusion)
