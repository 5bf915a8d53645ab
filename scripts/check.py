import degbench.common.process_setup  # noqa: F401
from degbench.analysis.main_fit import MainFit
from degbench.checks.run import run_check
from degbench.methods.plugins import load_registry
from degbench.pipeline.contrast_input import load_contrast_model
from degbench.pipeline.job import run_job
from degbench.report.figures.checks import save_check
from degbench.settings.contrast import CheckSettings, SourceSettings
from degbench.sources.load import load_source

with run_job(snakemake) as job:
    fit = MainFit(load_contrast_model(job), load_registry(job.params.plugins))
    scale = fit.model.dataset.preprocessing.scale
    deposited = load_source(SourceSettings.from_options(job.params.dataset), scale=scale)
    settings = CheckSettings.from_options(job.params.published)
    job.record_inputs([settings.published_table])
    check = run_check(job.params.check, settings, deposited, fit)
    save_check(check, job.directory, job.wildcards.dataset, job.wildcards.contrast)
    job.messages.append(check.summary.outline.conclusion)
