"""Write a contrast's gene tables and advice, with its calibration if there is one."""

from pathlib import Path

import pandas as pd

from degbench.analysis.file_names import FINAL_TABLES
from degbench.analysis.final_tables import finalize_tables
from degbench.analysis.result import ContrastSummary, ContrastTables
from degbench.calibration.output import save_advice, summarize_no_advice
from degbench.pipeline.job import Job
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.contrast import AnalysisSettings
from degbench.studies.summary import Summary


def _summarize_advice(
    job: Job, settings: CalibrationSettings, main_method: str
) -> tuple[Summary, list[str]]:
    if not settings.enabled:
        return summarize_no_advice(), []
    if failures := job.failures.get(job.output[0]):
        return summarize_no_advice(f"calibration failed: {failures[0][1]}"), []
    from degbench.calibration.presentation import summarize_calibration
    from degbench.methods.plugins import load_registry
    from degbench.studies.records import Records

    errors, power = (Records.load([Path(path)]) for path in job.input.optional)
    registry = load_registry(job.params.plugins)
    analysis = AnalysisSettings.parse(job.params.analysis)
    return summarize_calibration(errors, power, settings, registry, analysis, main_method)


def write_genes(job: Job) -> None:
    summary = ContrastSummary.model_validate_json(Path(job.input.summary).read_bytes())
    settings = CalibrationSettings.parse(job.params.calibration)
    advice, inflated = _summarize_advice(job, settings, summary.method)
    tables = finalize_tables(ContrastTables(summary, pd.read_feather(job.input.genes)), inflated)
    tables.save(job.directory, FINAL_TABLES)
    save_advice(advice, job.directory)
    job.messages.extend(summary.format_messages())
    if settings.enabled:
        job.messages.append(advice.outline.conclusion)
