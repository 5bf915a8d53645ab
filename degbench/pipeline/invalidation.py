"""The stale results that Snakemake does not detect, or detects but leaves on disk."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from degbench.analysis.file_names import PAIR_DIRECTORY
from degbench.pipeline.records import ChecksumCache, JobRecord, get_record_path, hash_arguments
from degbench.report.figure_index import INDEX_NAME, read_index


class PlannedJob(NamedTuple):
    """A job of the configuration, whether or not this run's targets need it."""

    rule: Any
    """An item of the Snakefile's `rules`."""
    wildcards: dict[str, str]

    def list_paths(self, patterns: Iterable[str]) -> list[str]:
        return [str(pattern).format_map(self.wildcards) for pattern in patterns]

    def get_record_key(self) -> Any:
        """Return the output whose provenance record Snakemake writes last."""
        return self.rule.rule.output[-1].apply_wildcards(self.wildcards)

    def list_inputs(self) -> Any:
        return self.rule.rule.expand_input(self.wildcards)[0]

    def get_log(self) -> str:
        return self.list_paths(self.rule.log)[0]

    def load_record(self, root: Path) -> JobRecord | None:
        return JobRecord.load(get_record_path(root, self.get_log()))

    def load_current_record(self, root: Path, locked: Mapping[str, str]) -> JobRecord | None:
        """Return the record if the outputs exist, and are of these settings and downloads."""
        outputs = self.list_paths(self.rule.output)
        if not (
            all(Path(path).exists() for path in outputs) and (record := self.load_record(root))
        ):
            return None
        rule, inputs = self.rule.rule, self.list_inputs()
        params, _ = rule.expand_params(self.wildcards, inputs, rule.output, None)
        is_locked = all(locked.get(name) == state for name, state in record.downloads.items())
        return record if is_locked and record.arguments == hash_arguments(inputs, params) else None


def force_unverified_jobs(
    workflow: Any,
    root: Path,
    jobs: Iterable[PlannedJob],
    locked: Mapping[str, str],
    checksums: ChecksumCache,
) -> None:
    """Force the jobs whose outputs are missing, edited, or of other settings or downloads.

    Snakemake does not remake a missing intermediate file, and trusts an output whatever its
    content. A job that did without an unreachable download tries again.
    """
    for job in jobs:
        record = job.load_current_record(root, locked)
        edited = [
            root / name
            for name, checksum in (record.outputs if record else {}).items()
            if checksums.get_checksum(root / name) != checksum
        ]
        for path in edited:
            print(f"{path} is out of date: it was changed after its job wrote it.", file=sys.stderr)
        if (
            not record
            or edited
            or any(checksums.get_checksum(Path(name)) != x for name, x in record.inputs.items())
            or None in record.downloads.values()
            or not workflow.persistence.metadata(job.get_record_key())
        ):
            workflow.dag.forcefiles.add(job.list_paths(job.rule.output)[0])


def select_with_dependents(
    jobs: Iterable[PlannedJob], selected: Iterable[PlannedJob]
) -> list[PlannedJob]:
    """`jobs` is in dependency order."""
    logs, result, paths = {job.get_log() for job in selected}, [], set[str]()
    for job in jobs:
        if job.get_log() in logs or (paths and not paths.isdisjoint(job.list_inputs())):
            result.append(job)
            paths.update(job.list_paths(job.rule.output))
    return result


def list_current_records(
    root: Path, jobs: Sequence[PlannedJob], locked: Mapping[str, str]
) -> list[JobRecord]:
    """Leave out the results of earlier settings that this run's targets did not need."""
    records = {job.get_log(): job.load_current_record(root, locked) for job in jobs}
    outdated = (job for job in jobs if not records[job.get_log()] and job.load_record(root))
    for job in select_with_dependents(jobs, outdated):
        del records[job.get_log()]
    return list(filter(None, records.values()))


def _list_indexed_files(path: Path) -> Iterator[Path]:
    """Yield the files that an index or summary lists. Earlier settings may have declared others."""
    with suppress(OSError, ValueError):
        if path.name == INDEX_NAME:
            for figure in read_index(path.parent):
                yield from (path.with_name(figure.name + suffix) for suffix in (".svg", ".tsv"))
        elif path.match("intermediate/contrasts/*/*/summary.json"):
            directory = path.parents[4].joinpath("datasets", *path.parts[-3:-1], PAIR_DIRECTORY)
            for pair in json.loads(path.read_bytes()).get("pairs", ()):
                yield directory / Path(pair["file"]).name
        elif path.name == "study.json":
            for plot in json.loads(path.read_bytes())["plots"]:
                yield path.with_name(f"{plot['name']}.tsv")


def list_stale_jobs(workflow: Any, jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
    """Return the jobs that are due, and all that depend on them."""
    logs = {str(path) for job in workflow.dag.needrun_jobs() for path in job.log}
    return select_with_dependents(jobs, (job for job in jobs if job.get_log() in logs))


def remove_stale_outputs(workflow: Any, root: Path, stale_jobs: Sequence[PlannedJob]) -> None:
    """After a failure, Snakemake would leave the dependent files of earlier settings in place."""
    for job in reversed(stale_jobs):
        get_record_path(root, job.get_log()).unlink(missing_ok=True)
        workflow.persistence.cleanup_metadata(job.get_record_key())
        paths = job.list_paths([*job.rule.output, *job.rule.log])
        for path in map(Path, paths):
            if path.is_dir():
                shutil.rmtree(path)
            for file in [*_list_indexed_files(path), path]:
                file.unlink(missing_ok=True)
        shutil.rmtree(Path(paths[0]).with_name(".status"), ignore_errors=True)  # written by 0.1.0
