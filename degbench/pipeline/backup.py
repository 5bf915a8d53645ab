"""Keep stale results until their source has been read again: it may be gone, or revised."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from degbench.common.errors import format_list
from degbench.pipeline.invalidation import PlannedJob, select_with_dependents
from degbench.preprocessing.file_names import DATASET_FILES

type Downloads = Mapping[str, str | None]


def _get_downloads(root: Path, job: PlannedJob) -> Downloads:
    return record.downloads if (record := job.load_record(root)) else {}


def _reads_source(root: Path, job: PlannedJob) -> bool:
    return job.rule.output[-1].endswith(DATASET_FILES[0]) or bool(_get_downloads(root, job))


@dataclass(frozen=True)
class Backup:
    root: Path
    directory: Path
    jobs: Sequence[tuple[PlannedJob, Downloads]]
    """The stale jobs that read a source, each with its earlier downloads."""

    @classmethod
    def create(cls, root: Path, stale_jobs: Sequence[PlannedJob]) -> Self:
        """Move the results aside. JSON files are copied, as they list other files to delete."""
        directory = root.absolute() / "superseded" / f"{datetime.now():%Y-%m-%dT%H%M%S.%f}"
        jobs = [job for job in stale_jobs if _reads_source(root, job)]
        for job in select_with_dependents(stale_jobs, jobs):
            for path in map(Path, job.list_paths(job.rule.output)):
                name = path.relative_to(root / "results")
                if path.is_file() and name.parts[0] != "intermediate":
                    (directory / name).parent.mkdir(parents=True, exist_ok=True)
                    (path.copy if path.suffix == ".json" else path.move)(directory / name)
        return cls(root, directory, [(job, _get_downloads(root, job)) for job in jobs])

    def release(self) -> str:
        """Delete the backup if the sources were read, unrevised. Otherwise return a message."""
        if not self.directory.exists():
            return ""
        revised = {
            name
            for job, earlier in self.jobs
            for name, checksum in _get_downloads(self.root, job).items()
            if checksum and earlier.get(name) not in (None, checksum)
        }
        text = f"The earlier results are in {self.directory}"
        if revised:
            return f"Revised since the last run: {format_list(sorted(revised))}. {text}"
        if any(self.directory.glob("*/**/*.tsv")) and not all(
            job.load_record(self.root) for job, _ in self.jobs
        ):
            return text
        shutil.rmtree(self.directory)
        with suppress(OSError):
            self.directory.parent.rmdir()
        return ""
