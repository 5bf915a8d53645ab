"""The end of a run: find what failed, complete what can do without it, and summarise."""

import runpy
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from degbench.common.errors import format_list
from degbench.pipeline.job import Failures, read_log

_MAX_MESSAGES = 60
_CALIBRATION = "calibration of "


def _get_step(job: Any) -> str:
    """Return the name of the job's script. A module's user may rename the rules."""
    return Path(job.rule.script).stem


def _get_subject(job: Any) -> str:
    """Return what the job is about, such as DATASET/CONTRAST or STUDY (SOURCE)."""
    wildcards = job.wildcards_dict
    if "source" in wildcards:
        return f"{wildcards['study']} ({wildcards['source']})"
    names = "/".join(wildcards[key] for key in ("dataset", "contrast") if key in wildcards)
    return names or job.params.subject


def _describe_failure(job: Any) -> tuple[str, str]:
    cause = read_log(job.log[0])[1] or (
        f"its {_get_step(job)} job was killed, as for exceeding a limit on memory or time, or "
        "could not start; see Snakemake's log"
    )
    check = job.params.get("check")
    prefix = _CALIBRATION if _get_step(job) == "calibrate" else f"{check} of " if check else ""
    return prefix + _get_subject(job), cause


def _merge_causes(causes: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Sort and deduplicate. A failed contrast's calibration is not listed as well."""
    distinct = set(causes)
    implied = {_CALIBRATION + subject for subject, _ in distinct}
    return sorted(cause for cause in distinct if cause[0] not in implied)


def _run_blocked_job(job: Any, failures: Failures) -> bool:
    """Run a job's script in this process, if only `optional` inputs are missing.

    Return False if the script fails.
    """
    missing = {path for path in job.input if not Path(path).exists()}
    if missing - set(job.input.get("optional", ())):
        return True
    names = ("input", "output", "params", "wildcards", "log")
    snakemake = SimpleNamespace(**{name: getattr(job, name) for name in names}, failures=failures)
    with suppress(SystemExit):
        runpy.run_path(job.rule.basedir.join(job.rule.script).path, {"snakemake": snakemake})
        return True
    return False


def complete_blocked_jobs(workflow: Any, jobs: Collection[Any]) -> list[tuple[str, str]]:
    """Write the outputs that a failed job blocks but that can do without it. Return the failures.

    Snakemake has no record of these outputs, so the next run makes them again.
    """
    failed = {job for item in workflow.scheduler.failed for job in getattr(item, "jobs", [item])}
    failures: dict[str, list[tuple[str, str]]] = {}
    for level in workflow.dag.toposorted(set(workflow.dag.needrun_jobs()).intersection(jobs)):
        for job in level:
            causes = [cause for path in job.input for cause in failures.get(path, ())]
            failures |= dict.fromkeys(job.output, _merge_causes(causes))
            if job in failed or (causes and not _run_blocked_job(job, failures)):
                causes.append(_describe_failure(job))
                failures |= dict.fromkeys(job.output, _merge_causes(causes))
    return _merge_causes(cause for causes in failures.values() for cause in causes)


def format_obsolete_results(results: Path, current: Iterable[str]) -> str:
    """Name the results of contrasts and studies that the configuration no longer has."""
    patterns = "datasets/*/*/genes.tsv", "replications/*/genes.tsv", "[sp]*/**/study.json"
    files = [file for pattern in patterns for file in results.glob(pattern)]
    names = sorted({file.parent.relative_to(results).as_posix() for file in files} - set(current))
    return f"Left in {results} from earlier configurations: {format_list(names)}" if names else ""


def format_run_summary(jobs: Iterable[Any], failures: Collection[tuple[str, str]]) -> str:
    scripts = sorted(jobs, key=lambda job: job.output[0])
    lines = [f"{_get_subject(job)}: {line}" for job in scripts for line in read_log(job.log[0])[0]]
    if len(lines) > _MAX_MESSAGES:
        lines[_MAX_MESSAGES:] = [f"{len(lines) - _MAX_MESSAGES} more notes are in the report."]
    pages = (Path(job.output[0]) for job in scripts if _get_step(job) == "report")
    lines += [f"Report: {page.resolve()}" for page in pages if page.exists()]
    subjects: dict[str, str] = {}
    for subject, cause in failures:  # a cause of several lines is printed once
        is_repeated = "\n" in cause and subjects.setdefault(cause, subject) != subject
        lines.append(f"FAILED {subject}: {f'as for {subjects[cause]}.' if is_repeated else cause}")
    if failures:
        lines.append("The next run tries the failed parts again.")
    return "\n".join(lines)
