import degbench.common.process_setup  # noqa: F401
from degbench.analysis.main_fit import MainFit
from degbench.methods.plugins import load_registry
from degbench.pipeline.contrast_input import build_contrast_model
from degbench.pipeline.job import run_job
from degbench.replication.study import StudyResult
from degbench.replication.summary import summarize_replication
from degbench.report.figures.replication import save_replication
from degbench.settings.findings import ReplicationSettings

with run_job(snakemake) as job:
    settings, analysis = ReplicationSettings.parse(job.params.replication), job.params.analysis
    registry = load_registry(job.params.plugins)
    inputs = zip(settings.contrasts, job.input.datasets, job.params.contrasts, strict=True)
    studies = [
        StudyResult.from_fit(
            name, MainFit(build_contrast_model(path, contrast, analysis), registry)
        )
        for name, path, contrast in inputs
    ]
    name = job.wildcards.replication
    summary = summarize_replication(name, studies, settings, analysis["fdr"])
    save_replication(summary, settings.forest_genes, job.directory)
    job.messages.append(summary.outline.conclusion)
