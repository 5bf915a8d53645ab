"""Load the Dataset that a SourceSettings specifies."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from degbench.common.arrays import keep_columns
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import Scale, SourceSettings
from degbench.sources.anndata_input import read_anndata_file
from degbench.sources.annotation.gene_info import SPECIES, fetch_gene_info, map_gene_ids
from degbench.sources.annotation.genes import copy_symbol_ids
from degbench.sources.annotation.symbols import attach_annotation, normalize_symbols
from degbench.sources.authors import check_author
from degbench.sources.counts.tables import drop_summary_rows
from degbench.sources.dataset import EXCLUSION_TOPIC, Dataset, ValueType, update_dataset
from degbench.sources.fields import extract_field
from degbench.sources.files import resolve_path
from degbench.sources.ids import create_index, match_sample_ids
from degbench.sources.memory import read_object
from degbench.sources.registry import Source, get_source
from degbench.sources.tables.sheets import TextTable, join_sheet
from degbench.sources.value_type.counts import detect_counts
from degbench.sources.value_type.log1p import restore_counts
from degbench.sources.value_type.missing import mask_missing_code
from degbench.sources.value_type.scale import attach_value_type


def _exclude_samples(dataset: Dataset, excluded: list[str]) -> Dataset:
    """Compacts `dataset.values` in place, to avoid a copy."""
    ids = dataset.samples.index
    indices = match_sample_ids(create_index(excluded), ids)
    if len(unknown := create_index(excluded)[indices < 0]):
        raise InputError(
            f"'exclude' names samples that the data lack: {format_list(unknown)}. "
            f"The samples are {format_list(ids)}."
        )
    kept = np.setdiff1d(np.arange(len(ids)), indices)
    if not kept.size:
        raise InputError("'exclude' names every sample, which leaves nothing to analyse.")
    dropped = tuple(ids[np.unique(indices)])
    note = Note(EXCLUSION_TOPIC, f"Left out as asked: {format_list(dropped)}.", samples=dropped)
    values = keep_columns(dataset.values, kept)
    return update_dataset(dataset, [note], values=values, samples=dataset.samples.iloc[kept])


def _load_samples(
    settings: SourceSettings,
    source: Source | None,
    data: Any = None,
    sheet_frame: pd.DataFrame | None = None,
    metadata_only: bool = True,
    prefers_counts: bool = True,
) -> Dataset:
    """Without `source`, `data` is read."""
    sheet = None
    if sheet_frame is not None:
        sheet = TextTable.from_frame("DataFrame 'samples'", sheet_frame)
    elif settings.samples:
        sheet = TextTable.from_path(resolve_path(settings.samples))
    name, *other_names = settings.source
    if not source:
        dataset = read_object(settings, data, sheet, prefers_counts)
    elif name.endswith(".h5ad") and not (other_names or settings.supplementary_file):
        dataset = read_anndata_file(resolve_path(name), settings.sha256, sheet, prefers_counts)
    else:
        dataset = source.read_dataset(settings, sheet, metadata_only)
    check_author(dataset.description, settings.expected_author)
    if sheet:
        dataset = join_sheet(dataset, sheet)
    for name, rule in settings.extract_fields.items():
        dataset = extract_field(dataset, name, rule)
    return _exclude_samples(dataset, settings.exclude) if settings.exclude else dataset


def _interpret_values(dataset: Dataset, missing_value: str, is_masked: bool) -> Dataset:
    """Drop summary rows, mask a code for missing values, and attach the value type."""
    dataset, detected = drop_summary_rows(dataset), None
    if missing_value == "auto":
        detected = detect_counts(dataset) or ValueType()
        is_counts = detected.scale == "counts" and not detected.conflict
        is_sequencing = detected.is_normalized_abundance or dataset.description.is_sequencing
        if is_masked or is_counts or is_sequencing:  # in sequencing data, 0 is a measurement
            missing_value = "none"
    masked = mask_missing_code(dataset, missing_value)
    # A note means that cells were masked, and their code may have hidden counts.
    return attach_value_type(masked, detected if masked.notes == dataset.notes else None)


def fetch_source(settings: SourceSettings) -> dict[str, str | None]:
    """Cache everything that `load_source` needs to work offline.

    Maps each cache entry that was consulted to its SHA-256, to `lock.ABSENT` if the server has
    no such file, or to None if it was unreachable.
    """
    source, is_raw = get_source(settings)
    if is_raw:
        from degbench.sources.cel.dataset import fetch_chip_files

        files = source.fetch_cel_files(settings, metadata := _load_samples(settings, source))
        states = fetch_chip_files(metadata, files, annotate=not settings.annotation)
    else:
        states = source.fetch_files(settings)
    if settings.organism != "auto":
        _, file = fetch_gene_info(settings.organism)
        states[file.name] = file.sha256
    return states


def load_metadata(settings: SourceSettings) -> Dataset:
    """The samples that `load_source` returns. For a series, the values are not read."""
    return _load_samples(settings, get_source(settings)[0])


def load_source(
    settings: SourceSettings,
    data: Any = None,
    sheet: pd.DataFrame | None = None,
    annotation: pd.DataFrame | None = None,
    scale: Scale = "auto",
) -> Dataset:
    """Read the source, join the sample sheet, drop excluded samples, and interpret the rest.

    `data` (a genes × samples DataFrame, an AnnData or a Dataset), `sheet` and `annotation` replace
    `settings.source`, `settings.samples` and `settings.annotation`. They are not modified.
    A `scale` other than auto and counts describes the deposited values, or an AnnData's X, so no
    counts replace them.
    """
    annotation_input: TextTable | Path | None
    if annotation is not None:
        annotation_input = TextTable.from_frame("DataFrame 'annotation'", annotation)
        # Like an annotation file, it disables the download of GEO's annotation.
        settings = settings.model_copy(update={"annotation": annotation_input.name})
    else:
        annotation_input = resolve_path(settings.annotation) if settings.annotation else None
    source, is_raw = get_source(settings) if data is None else (None, False)
    prefers_counts = scale in ("auto", "counts")
    dataset = _load_samples(settings, source, data, sheet, is_raw, prefers_counts)
    if source and is_raw:
        from degbench.sources.cel.dataset import summarize_arrays

        files = source.fetch_cel_files(settings, dataset)
        dataset = attach_value_type(
            summarize_arrays(dataset, files, annotate=not settings.annotation)
        )
    elif settings.use_raw_data and not dataset.description.chip:
        raise InputError(f"`use_raw_data` needs an accession or files, not a {settings.source[0]}.")
    else:
        dataset = restore_counts(dataset) if prefers_counts else dataset
        dataset = _interpret_values(dataset, settings.missing_value, isinstance(data, Dataset))
    if dataset.value_type.is_sequencing:
        dataset = copy_symbol_ids(dataset)
    if annotation_input:
        dataset = attach_annotation(dataset, annotation_input)
    if settings.organism != "auto":
        if (species := dataset.description.species) and SPECIES[settings.organism] not in species:
            raise InputError(
                f"`organism` is {settings.organism}, but the record says {species[0]}."
            )
        dataset = map_gene_ids(dataset, *fetch_gene_info(settings.organism))
    return normalize_symbols(dataset)
