"""Build the Dataset of a sequencing series, whose values are outside its record."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import SourceSettings
from degbench.sources.annotation.genes import GeneAnnotation
from degbench.sources.counts.files import COUNT_TOPIC, join_sample_files
from degbench.sources.counts.matching import match_samples
from degbench.sources.counts.names import find_accession
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.files import SourceFile
from degbench.sources.geo.attributes import get_distinct
from degbench.sources.geo.count_files import CountFiles
from degbench.sources.geo.count_tables import check_all_matched, read_tables
from degbench.sources.geo.metadata import Series
from degbench.sources.ids import create_index, match_sample_ids
from degbench.sources.tables.sheets import TextTable


def _list_files(settings: SourceSettings, series: Series) -> CountFiles:
    return CountFiles.from_series(settings.source[0].upper(), series)


def _fetch_annotation(series: Series, files: CountFiles) -> GeneAnnotation:
    species = get_distinct(series.samples.values(), "organism_ch1")
    return GeneAnnotation.from_species(
        ("Homo sapiens",) if files.is_from_ncbi else species, files.is_from_ncbi
    )


def fetch_files(settings: SourceSettings, series: Series) -> dict[str, str | None]:
    files = _list_files(settings, series).fetch(settings)
    return files.states | ({} if settings.annotation else _fetch_annotation(series, files).states)


def read_metadata(settings: SourceSettings, series: Series) -> Dataset:
    files = _list_files(settings, series)
    names = [f"{name} (if NCBI has it)" for name in files.ncbi_names[:1]] + files.list_candidates()
    text = f"The candidates for `supplementary_file` are: {format_list(names) or 'none'}."
    return update_dataset(series.build_metadata(), [Note(COUNT_TOPIC, text)])


def _check_one_file_each(files: CountFiles, sample_ids: set[str]) -> None:
    accessions = create_index(find_accession(file.name) for file in files.sample_files)
    if len(repeated := accessions[accessions.duplicated() & accessions.isin(sample_ids)]):
        names = (f.name for f in files.sample_files if find_accession(f.name) == repeated[0])
        raise InputError(
            f"{repeated[0]} has several files that may hold its values: {format_list(names)}. "
            "Choose one kind with `supplementary_file`, where * is a wildcard."
        )


def _check_orientation(path: Path, matrix: Dataset, metadata: Dataset) -> None:
    names = metadata.samples.filter(["sample", "title"]).to_numpy().ravel()
    if matrix.probes.index.isin(names).mean() > 0.5:
        raise InputError(
            f"{path.name} is transposed: its rows are samples. Give a transposed copy of {path} "
            "as `source`, with a sample sheet."
        )


def _describe_choice(files: CountFiles, name: str, rule: str) -> Note:
    origin = "NCBI's uniformly processed" if files.is_from_ncbi else "the submitter's"
    text = f"The values are {origin} {name}, matched to the samples by {rule}."
    chosen = [path.name for path in files.tables] or [files.archive_name]
    if others := [other for other in files.list_candidates() if other not in chosen]:
        text += f" `supplementary_file` can choose instead: {format_list(others)}."
    return Note(COUNT_TOPIC, text)


def read_dataset(
    settings: SourceSettings, series: Series, record: SourceFile, sheet: TextTable | None
) -> Dataset:
    """Samples without counts are dropped, unless `exclude` is about to drop them."""
    files, metadata = _list_files(settings, series).fetch(settings), series.build_metadata()
    ids = metadata.samples.index
    excluded = {ids[i] for i in match_sample_ids(create_index(settings.exclude), ids) if i >= 0}
    if files.tables:
        matrix, origins = read_tables(files.tables)
        files.tables = list(dict.fromkeys(origins))
        files.origins = [f for f in files.origins if f.name in {p.name for p in files.tables}]
        _check_orientation(files.tables[0], matrix, metadata)
        name, names = " and ".join(p.name for p in files.tables), list(matrix.samples.index)
    else:
        _check_one_file_each(files, set(ids) - excluded)
        name = files.archive_name if files.sample_files[0].member else "per-sample files"
        names = [file.name for file in files.sample_files]
    matches, rule = match_samples(names, series.samples, sheet, excluded, name)

    notes = [_describe_choice(files, name, rule)]
    is_kept = ids.isin([*matches, *excluded])
    if missing := tuple(ids[~is_kept]):
        text = (
            f"There are no counts in {name} for {len(missing):,} of the {len(ids):,} samples, "
            f"which are left out: {format_list(missing, 50)}."
        )
        notes.append(Note(COUNT_TOPIC, text, warning=True, samples=missing))
    if unused := [text for index, text in enumerate(names) if index not in matches.values()]:
        text = f"Left out of {name}, as they match none of the samples: {format_list(unused)}."
        notes.append(Note(COUNT_TOPIC, text))
    description = replace(metadata.description, files=(*files.origins, record))
    if files.is_from_ncbi:  # the submitter's processing describes other values
        description = replace(description, processing=())
    dataset = update_dataset(
        metadata, notes, samples=metadata.samples[is_kept], description=description
    )

    if files.tables:
        check_all_matched(files.tables, origins, matches)
        columns = np.array([matches.get(sample, -1) for sample in dataset.samples.index])
        values = np.asfortranarray(matrix.values[:, columns])
        values[:, columns < 0] = np.nan
        dataset = update_dataset(dataset, matrix.notes, values=values, probes=matrix.probes)
    else:
        selected = {
            s: files.sample_files[matches[s]] for s in ids if s in matches.keys() - excluded
        }
        dataset = join_sample_files(dataset, selected, name)
    return (
        dataset if settings.annotation else _fetch_annotation(series, files).attach_symbols(dataset)
    )
