"""Local per-sample count files as a source: a list of them, or their directory, tar or zip file."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import SourceSettings
from degbench.sources.cel.files import CelFile
from degbench.sources.containers import describe_containers
from degbench.sources.counts.files import (
    COUNT_TOPIC,
    CountFile,
    join_sample_files,
    list_count_files,
    select_sample_files,
)
from degbench.sources.counts.names import find_accession, get_sample_stem
from degbench.sources.dataset import Dataset, Description, build_metadata, update_dataset
from degbench.sources.files import check_limit, resolve_path
from degbench.sources.ids import create_index, match_sample_ids
from degbench.sources.tables.sheets import TextTable


def _list_files(settings: SourceSettings, paths: list[Path]) -> list[CountFile]:
    others = {resolve_path(n).resolve() for n in (settings.samples, settings.annotation) if n}
    files = [f for path in paths for f in list_count_files(path) if f.path.resolve() not in others]
    pattern = settings.supplementary_file or "*"
    if not (selected := select_sample_files(files, pattern)):
        names = format_list(file.name for file in files)
        raise InputError(f"`supplementary_file`: '{pattern}' matches none of {names}.")
    return selected


def _name_samples(files: list[CountFile]) -> pd.Index:
    """The first kind of name that is unique: accession, stem, file name, or path."""
    for names in (
        [find_accession(file.name) for file in files],
        [get_sample_stem(file.location) for file in files],
        [file.name for file in files],
        [file.location for file in files],
    ):
        if all(names) and (ids := create_index(names)).is_unique:
            return ids
    raise InputError(f"`source` has duplicate file names: {format_list(ids[ids.duplicated()])}.")


def _apply_sheet(
    files: list[CountFile], ids: pd.Index, sheet: TextTable
) -> tuple[pd.Index, list[bool]]:
    """The ids as `sheet` spells them, and which files it lists. It may name the files instead."""
    options = ids, create_index(f.name for f in files), create_index(f.location for f in files)
    names = max(
        (names for names in options if names.is_unique),
        key=lambda names: sheet.match_cells(names).nunique().max(),
    )
    listed = sheet.index_by_sample(names).index
    spellings = dict(zip(match_sample_ids(listed, names), listed, strict=True))
    renamed = create_index(spellings.get(i, sample) for i, sample in enumerate(ids))
    return renamed, [i in spellings for i in range(len(ids))]


def fetch_files(settings: SourceSettings) -> dict[str, str | None]:
    for name in settings.source:
        resolve_path(name)
    return {}


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    raise InputError("`use_raw_data` fetches CEL files, but `source` has count files. Remove it.")


def read_dataset(settings: SourceSettings, sheet: TextTable | None, metadata_only: bool) -> Dataset:
    paths = [resolve_path(name) for name in settings.source]
    origins = describe_containers(paths, settings.sha256)
    name = origins[0].name if len(paths) == 1 else "`source`"
    check_limit(name, len(files := _list_files(settings, paths)), "samples")
    ids, is_listed = _name_samples(files), [True] * len(files)
    if sheet:
        ids, is_listed = _apply_sheet(files, ids, sheet)
    excluded = set(match_sample_ids(create_index(settings.exclude), ids))
    kept = [i for i in range(len(ids)) if is_listed[i] or i in excluded]
    metadata = build_metadata(name, pd.DataFrame(index=ids[kept]), Description())
    if unlisted := [files[i].name for i in range(len(ids)) if i not in kept]:
        text = f"Files that the sample sheet does not list are left out: {format_list(unlisted)}."
        metadata = update_dataset(metadata, [Note(COUNT_TOPIC, text, warning=True)])
    dataset = join_sample_files(
        metadata, {ids[i]: files[i] for i in kept if i not in excluded}, name
    )
    return replace(dataset, description=replace(dataset.description, files=origins))
