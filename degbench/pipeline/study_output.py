"""Write a study's tables, and the papers' verdicts, from the results that exist."""

from pathlib import Path

from degbench.methods.plugins import load_registry
from degbench.pipeline.job import Job
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import Studies
from degbench.studies.records import Records
from degbench.studies.summarize import summarize_study
from degbench.studies.verdicts import count_verdicts, judge_claims


def write_study_tables(job: Job) -> None:
    """Leave out each source that has a failed part. Write nothing if that leaves none."""
    parts, params = [Path(path) for path in job.input], job.params
    failed_sources = {path.parent for path in parts if not path.exists()}
    if not (parts := [path for path in parts if path.parent not in failed_sources]):
        return
    name, records = params.subject, Records.load(parts)
    settings = Studies.parse({name: params.study}).enabled[name]
    analysis, registry = AnalysisSettings.parse(params.analysis), load_registry(params.plugins)
    summary = summarize_study(name, settings, analysis, registry, records)
    summary.save(job.directory, expected_tables=job.table_names)
    job.messages.extend(records.describe_failures())


def write_claims(job: Job) -> None:
    directories, failures = {}, {}
    for path in job.input:
        directory = Path(path).parent
        if Path(path).exists():
            directories[directory.name] = directory
        if causes := job.failures.get(path):
            failures[directory.name] = " ".join(f"{name} failed: {cause}" for name, cause in causes)
    summary = judge_claims(directories, failures, load_registry(job.params.plugins))
    summary.save(job.directory, expected_tables=job.table_names)
    job.messages.append(count_verdicts(summary.tables["claims"]))
