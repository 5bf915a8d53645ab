"""What the main Snakemake process does before and after the jobs."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from degbench.common.errors import DegbenchError, InputError, LockError
from degbench.common.files import check_not_inputs
from degbench.pipeline.backup import Backup
from degbench.pipeline.invalidation import (
    PlannedJob,
    force_unverified_jobs,
    list_current_records,
    list_stale_jobs,
    remove_stale_outputs,
)
from degbench.pipeline.job import TEMPORARY_DIRECTORY
from degbench.pipeline.manifest_output import write_manifest
from degbench.pipeline.records import ChecksumCache
from degbench.pipeline.recovery import (
    complete_blocked_jobs,
    format_obsolete_results,
    format_run_summary,
)
from degbench.provenance.manifest import MANIFEST_PATH
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.cel.detection import expand_directories
from degbench.sources.download.lock import LOCK_NAME, DownloadLock

_FETCH_OUTPUTS = "intermediate/downloads/*/*.json"
_CHECKSUM_CACHE = "intermediate/checksums.json"


@dataclass
class RunHandlers:
    workflow: Any
    settings: WorkflowSettings
    results: Path
    jobs: Sequence[PlannedJob]
    fetch_rules: Sequence[Any]
    disabled_jobs: Sequence[PlannedJob] = ()
    """The checks that are off. What they wrote under earlier settings is deleted."""
    _has_forced_jobs: bool = False
    _stale_jobs: Sequence[PlannedJob] = ()
    _backup: Backup | None = None

    @property
    def root(self) -> Path:
        return self.results.parent

    @property
    def result_jobs(self) -> Sequence[PlannedJob]:
        """All but the last job, which writes the manifest."""
        return self.jobs[:-1]

    @cached_property
    def checksums(self) -> ChecksumCache:
        return ChecksumCache.load(self.results / _CHECKSUM_CACHE) or ChecksumCache()

    def read_lock(self) -> dict[str, str]:
        try:
            return DownloadLock(self.root / LOCK_NAME).read_checksums()
        except LockError as error:
            sys.exit(f"Error: {error}")

    def check_inputs(self, config_files: Sequence[Path]) -> None:
        """Exit if a job would replace one of the user's files."""
        if not (self.workflow.is_main_process and self.results.exists()):
            return
        outputs = (path for job in self.jobs for path in job.list_paths(job.rule.output))
        inputs = [*config_files, *expand_directories(self.settings.local_files)]
        try:
            check_not_inputs([self.results / "intermediate", *outputs], inputs)
        except InputError as error:
            sys.exit(f"Error in the configuration: {error}")

    def force_jobs(self) -> None:
        """Input functions call this, as it needs the DAG, which parsing does not yet have."""
        if self.workflow.is_main_process and not self._has_forced_jobs and self.results.exists():
            self._has_forced_jobs = True
            locked = self.read_lock()
            force_unverified_jobs(self.workflow, self.root, self.jobs, locked, self.checksums)
            # A killed run leaves these temporary files, which would skip the verification.
            self.workflow.dag.forcefiles.update(map(str, self.results.glob(_FETCH_OUTPUTS)))

    def register_in_parent(self) -> None:
        """Snakemake ignores a module's handlers. Add them where the parent has none of its own."""
        for name in ("_onstart", "_onsuccess", "_onerror"):
            previous = getattr(self.workflow, name)
            if previous.__name__ == "<lambda>":  # Snakemake's default, or another module's
                own = self.start_run if name == "_onstart" else self.finish_run
                setattr(
                    self.workflow, name, lambda log, calls=(previous, own): [f(log) for f in calls]
                )

    def start_run(self, _log: object = None) -> None:
        self.workflow.scheduler.keepgoing = True  # not in the profile, which a module lacks
        if self.workflow.touch:
            return
        # Unlike Snakemake's lock, this one ends with the process, so a killed run leaves none.
        self._lock = FileLock(self.results / "intermediate" / "run.lock")
        try:
            self._lock.acquire(blocking=False)
            shutil.rmtree(self.results / TEMPORARY_DIRECTORY, ignore_errors=True)
            self._stale_jobs = list_stale_jobs(self.workflow, self.jobs)
            self._backup = Backup.create(self.root, self._stale_jobs)
            obsolete = [job for job in self.disabled_jobs if job.load_record(self.root)]
            remove_stale_outputs(self.workflow, self.root, [*self._stale_jobs, *obsolete])
        except Timeout:
            sys.exit("Error: another run is using this directory; wait, or set another --directory")
        except (DegbenchError, OSError) as error:
            sys.exit(f"Error: {error}")

    def _record_results(self, failed_subjects: list[str]) -> None:
        """Cache the new files' checksums, and write the manifest if its rule has not."""
        for job in self._stale_jobs:
            for path in job.list_paths(job.rule.output):
                self.checksums.get_checksum(Path(path))
        for file in expand_directories(self.settings.local_files):
            self.checksums.get_checksum(file)
        self.checksums.save(self.results / _CHECKSUM_CACHE)
        if self._stale_jobs and not (self.root / MANIFEST_PATH).exists():
            records = list_current_records(self.root, self.result_jobs, self.read_lock())
            is_complete = len(records) == len(self.result_jobs)
            write_manifest(self.root, self.settings, records, is_complete, failed_subjects)

    def finish_run(self, _log: object = None) -> None:
        rules = [*self.fetch_rules, *(job.rule for job in self.jobs)]
        rule_names = {rule.rule.name for rule in rules}
        jobs = [job for job in self.workflow.dag.jobs if job.rule.name in rule_names]
        failures = complete_blocked_jobs(self.workflow, jobs)
        for path in self.results.glob(_FETCH_OUTPUTS):  # Snakemake keeps those of `download`
            path.unlink()
        current = [f"datasets/{dataset}/{name}" for dataset, name in self.settings.contrasts]
        current += [f"replications/{name}" for name in self.settings.replications]
        studies = self.settings.studies.enabled
        current += [f"studies/{name}" for name in studies] + ["papers"] * bool(studies)
        lines = [format_obsolete_results(self.results, current), format_run_summary(jobs, failures)]
        try:
            lines.append(self._backup.release() if self._backup else "")
            self._record_results([subject for subject, _ in failures])
        except (OSError, ValueError) as error:
            lines.append(f"Error: the manifest could not be written: {error}")
        print("", *filter(None, lines), sep="\n", file=sys.stderr)
