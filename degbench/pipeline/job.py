"""Run the body of a job: log its outcome, and move its files into place when all are complete."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from degbench.common.errors import OUT_OF_MEMORY, DegbenchError
from degbench.common.files import hash_file
from degbench.pipeline.records import JobRecord, get_record_path, hash_arguments
from degbench.sources.cel.detection import expand_directories
from degbench.sources.download.lock import LOCK_NAME, use_lock

TEMPORARY_DIRECTORY = "intermediate/temporary"
"""Under results/, so that moving a file to its final name is atomic."""
_ERROR_PREFIX = "Error: "
_TRACEBACK_PREFIX = "\nTraceback (most recent call last):"

type Failures = Mapping[str, Sequence[tuple[str, str]]]
"""For an output file, the subject and cause of each failed job that it depends on."""


@dataclass(frozen=True)
class Job:
    input: Any
    output: Any
    params: Any
    wildcards: Any
    failures: Failures
    root: Path
    """The run's directory, or a module's prefix."""
    directory: Path
    """Where to write the outputs, under their file names."""
    messages: list[str] = field(default_factory=list)
    """Lines for the log, which are also printed at the end of the run."""
    input_checksums: dict[str, str] = field(default_factory=dict)

    def record_inputs(self, paths: Iterable[Path | str | None]) -> None:
        """Call this before reading them. Size and time alone do not show every edit."""
        files = filter(Path.is_file, expand_directories(map(Path, filter(None, paths))))
        self.input_checksums.update((str(path), hash_file(path)) for path in files)

    @property
    def table_names(self) -> list[str]:
        return [Path(path).stem for path in self.output if path.endswith(".tsv")]


@contextmanager
def run_job(snakemake: Any) -> Iterator[Job]:
    """Lock the job's downloads and record its outputs.

    On failure, write the cause to the job's log and exit with status 1.
    """
    log, outputs = (
        Path(snakemake.log[0]),
        {Path(path).name: Path(path) for path in snakemake.output},
    )
    root = Path(os.path.commonpath([log, snakemake.output[0]]))
    parent = root / "results" / TEMPORARY_DIRECTORY
    arguments = snakemake.input, snakemake.output, snakemake.params, snakemake.wildcards
    try:
        for directory in {parent, log.parent, *(path.parent for path in outputs.values())}:
            directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent) as name, use_lock(root / LOCK_NAME) as lock:
            yield (job := Job(*arguments, getattr(snakemake, "failures", {}), root, Path(name)))
            for path in job.directory.iterdir():
                path.move(outputs[path.name])
        # A job that runs after a failure may have had nothing to write.
        if files := [path for path in map(Path, job.output) if path.is_file()]:
            JobRecord(
                arguments=hash_arguments(job.input, job.params),
                downloads=lock.used,
                inputs=job.input_checksums,
                outputs={path.relative_to(root).as_posix(): hash_file(path) for path in files},
            ).save(get_record_path(root, str(log)))
        log.write_text("".join(f"{message}\n" for message in job.messages), "utf-8")
        return
    except (DegbenchError, OSError) as error:
        cause, details = str(error), ""
    except MemoryError:
        cause, details = OUT_OF_MEMORY, ""
    except Exception as error:
        cause, details = f"unexpected {error!r}; see {log}", traceback.format_exc()
    print(f"{_ERROR_PREFIX}{cause}", file=sys.stderr)
    with suppress(OSError):
        log.write_text(f"{_ERROR_PREFIX}{cause}\n{details}", "utf-8")
    sys.exit(1)


def read_log(path: str) -> tuple[list[str], str]:
    """Return the messages of a job that succeeded, and the cause of one that failed."""
    text = Path(path).read_text("utf-8") if Path(path).exists() else ""
    if text.startswith(_ERROR_PREFIX):
        return [], text.removeprefix(_ERROR_PREFIX).partition(_TRACEBACK_PREFIX)[0].strip()
    return text.splitlines(), ""
