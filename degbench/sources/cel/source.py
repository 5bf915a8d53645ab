"""Local CEL files as a source: single files, or a directory, tar or zip file of them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.settings.contrast import SourceSettings
from degbench.sources import local
from degbench.sources.cel.detection import get_container_kind
from degbench.sources.cel.files import CelFile, list_cel_files
from degbench.sources.cel.matching import assign_files
from degbench.sources.containers import describe_containers
from degbench.sources.dataset import Dataset, Description, build_metadata
from degbench.sources.files import check_limit, resolve_path
from degbench.sources.formats import detect_format
from degbench.sources.ids import create_index, validate_ids
from degbench.sources.latin_square import describe_cel_files
from degbench.sources.tables.sheets import TextTable

fetch_files = local.fetch_files


def _split_paths(settings: SourceSettings) -> tuple[list[Path], list[str]]:
    """The containers of CEL files, and the GEO files that describe their samples."""
    paths = {name: resolve_path(name) for name in settings.source}
    containers = [path for path in paths.values() if get_container_kind(path)]
    others = [name for name, path in paths.items() if path not in containers]
    for path in map(paths.__getitem__, others):
        if detect_format(path) not in local.GEO_READERS:
            raise InputError(
                f"source lists CEL files and {path.name}, which is not a GEO file. "
                "A sample sheet belongs under 'samples'."
            )
    return containers, others


def _list_files(path: Path) -> list[CelFile]:
    if files := list_cel_files(path):
        return files
    hint = "A matrix must be given as a file of its own."
    if path.is_dir() and (entries := sorted(entry.name for entry in path.glob("[!.]*"))):
        hint = (
            f"It has {format_list(entries, 5)}. Subdirectories and archives in it are not "
            "searched: name them, their count files, or a matrix, in `source`."
        )
    raise InputError(f"{'The directory ' * path.is_dir()}{path} holds no CEL files. {hint}")


def _name_input(containers: list[Path]) -> str:
    return containers[0].resolve().name if len(containers) == 1 else "`source`"


def read_dataset(settings: SourceSettings, sheet: TextTable | None, metadata_only: bool) -> Dataset:
    """Only the samples, whose ids are the file names unless a GEO file describes them."""
    containers, others = _split_paths(settings)
    if others:
        geo_settings = settings.model_copy(update={"source": others, "sha256": None})
        return local.read_dataset(geo_settings, sheet, metadata_only=True)
    ids = create_index([file.name for path in containers for file in _list_files(path)])
    check_limit(name := _name_input(containers), len(ids), "samples")
    validate_ids(ids, "file name", name)
    fields, description = describe_cel_files(ids) or (pd.DataFrame(index=ids), Description())
    return build_metadata(name, fields, description)


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    containers, others = _split_paths(settings)
    files = []
    for path, origin in zip(
        containers, describe_containers(containers, settings.sha256), strict=True
    ):
        files += [replace(file, origin=origin) for file in _list_files(path)]
    if others:
        return assign_files(metadata, files, _name_input(containers))
    return {file.name: file for file in files if file.name in metadata.samples.index}
