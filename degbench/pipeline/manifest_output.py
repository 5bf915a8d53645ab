"""Write the manifest from the jobs' records."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from degbench.common.files import hash_file, write_atomically
from degbench.pipeline.job import Job
from degbench.pipeline.records import JobRecord, get_record_path
from degbench.preprocessing.file_names import DATASET_FILES
from degbench.provenance.environment import Environment
from degbench.provenance.manifest import (
    MANIFEST_PATH,
    ORIGIN_PATH,
    Manifest,
    Origin,
)
from degbench.settings.accessions import is_accession
from degbench.settings.workflow import WorkflowSettings
from degbench.sources.cel.detection import expand_directories

# The files that hold automatic decisions, with the keys to copy.
_DECISION_KEYS = {
    f"results/intermediate/datasets/*/{DATASET_FILES[0]}": ("scale", "centred", "notes"),
    "results/datasets/*/*/summary.json": (
        "method",
        "normalize",
        "groups",
        "effect",
        "relabellings",
        "notes",
    ),
}


def _read_decisions(root: Path, outputs: Iterable[str]) -> dict[str, dict[str, Any]]:
    decisions = {}
    for path in map(Path, outputs):
        for pattern, keys in _DECISION_KEYS.items():
            if path.full_match(pattern):
                content = json.loads((root / path).read_bytes())
                subject = "/".join(path.parts[path.parts.index("datasets") + 1 : -1])
                decisions[subject] = {key: content[key] for key in keys}
    return decisions


def write_manifest(
    root: Path,
    settings: WorkflowSettings,
    records: Sequence[JobRecord],
    is_complete: bool,
    failures: Iterable[str] = (),
) -> None:
    def format_path(path: Path | str) -> str:
        name = os.path.relpath(path, root.resolve())
        return f"./{name}" if is_accession(name) else name

    outputs = {name: checksum for record in records for name, checksum in record.outputs.items()}
    downloads = {name: state for item in records for name, state in item.downloads.items() if state}
    read = {name: checksum for record in records for name, checksum in record.inputs.items()}
    files = filter(Path.is_file, expand_directories(settings.local_files))
    manifest = Manifest(
        complete=is_complete,
        failures=list(failures),
        environment=Environment.from_process(),
        seed=settings.seed,
        configuration=settings.map_paths(format_path).dump_resolved(),
        decisions=_read_decisions(root, outputs),
        inputs={format_path(p): read.get(str(p)) or hash_file(p) for p in files},
        downloads=downloads,
        outputs={n: outputs[n] for n in sorted(outputs) if Path(n).parts[1] != "intermediate"},
    )
    (root / ORIGIN_PATH).write_text(Origin(directory=root.resolve()).model_dump_json(), "utf-8")
    with write_atomically(root / MANIFEST_PATH) as temporary_path:
        temporary_path.write_text(manifest.format_json(), "utf-8")


def write_complete_manifest(job: Job) -> None:
    if job.failures.get(job.output[0]):
        return  # the error handler writes the manifest of what finished
    paths = (get_record_path(job.root, log) for log in job.params.logs)
    records = [JobRecord.model_validate_json(path.read_bytes()) for path in paths]
    write_manifest(job.root, WorkflowSettings.parse(job.params.settings), records, True)
