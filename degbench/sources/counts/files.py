"""List per-sample files, alone or in a directory, tar or zip file, and join them on gene id."""

import io
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.annotation.columns import parse_annotation
from degbench.sources.annotation.symbols import align_annotation
from degbench.sources.archives import get_archive_kind, iterate_archive, translate_errors
from degbench.sources.cel.detection import list_directory
from degbench.sources.counts.detection import is_count_file
from degbench.sources.counts.names import (
    find_accession,
    find_normalized_unit,
    get_sample_stem,
    is_table_name,
    rank_file,
    select_best,
)
from degbench.sources.counts.sample_file import SampleTable, read_sample_file
from degbench.sources.counts.tables import SUMMARY_ROW
from degbench.sources.dataset import Dataset, attach_values
from degbench.sources.files import decompress_stream, matches_pattern
from degbench.sources.ids import validate_ids

COUNT_TOPIC = "Count files"
_MIN_STRAND_FRACTION = 0.8
_STRAND_NAMES = ("unstranded", "forward", "reverse")


@dataclass(frozen=True)
class CountFile:
    path: Path
    """The file itself, or its archive."""
    member: str = ""

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name or self.path.name

    @property
    def location(self) -> str:
        """With its directory, which names the sample of a file such as `quant.sf`."""
        return self.member or f"{self.path.absolute().parent.name}/{self.path.name}"


def list_count_files(path: Path, by_name: bool = False) -> list[CountFile]:
    """An archive's tables are recognised by their content or, if `by_name`, also by suffix."""
    if path.is_dir():
        return list(map(CountFile, list_directory(path)))
    if not get_archive_kind(path) or is_table_name(path.name):  # a workbook is a zip file
        return [CountFile(path)]
    with translate_errors(path):
        names = [
            name
            for name, stream in iterate_archive(path)
            if (by_name and is_table_name(name)) or is_count_file(name, stream)
        ]
    return [CountFile(path, name) for name in sorted(names)]


def select_sample_files(files: list[CountFile], pattern: str) -> list[CountFile]:
    """Of several files for one sample that match `pattern`, those with gene counts are kept."""
    by_sample: dict[str, list[CountFile]] = {}
    for file in (file for file in files if matches_pattern(file.name, pattern)):
        key = find_accession(file.name) or get_sample_stem(file.location)
        by_sample.setdefault(key, []).append(file)
    groups = by_sample.values()
    return [file for group in groups for file in select_best(group, lambda f: rank_file(f.name))]


def _read_tables(files: list[CountFile]) -> Iterator[tuple[CountFile, SampleTable]]:
    """Passes once over each archive, with one member at a time on disk."""
    yield from ((file, read_sample_file(file.path)) for file in files if not file.member)
    for path in dict.fromkeys(file.path for file in files if file.member):
        with TemporaryDirectory() as directory, translate_errors(path):
            for member, stream in iterate_archive(path):
                if (file := CountFile(path, member)) in files:
                    with (copy := Path(directory, file.name)).open("wb") as target:
                        content = decompress_stream(cast(io.BufferedReader, stream), copy)
                        shutil.copyfileobj(content, target)
                    yield file, read_sample_file(copy)
                    copy.unlink()


def _check_same_quantity(tables: Mapping[str, SampleTable]) -> None:
    kinds = {
        (table.values.shape[1], find_normalized_unit(table.quantity).lower()): name
        for name, table in tables.items()
    }
    if len(kinds) > 1:
        examples = (f"{name} ({tables[name].quantity or 'unnamed'})" for name in kinds.values())
        raise InputError(
            f"The samples' files hold different quantities: {format_list(examples)}. Choose one "
            "kind with `supplementary_file`, or name the other samples in `exclude`."
        )


def _classify_strand(forward_fraction: float) -> int:
    """The index of STAR's column for a library with this fraction of forward counts."""
    if forward_fraction > _MIN_STRAND_FRACTION:
        return 1
    return 2 if 1 - forward_fraction > _MIN_STRAND_FRACTION else 0


def _select_strand(tables: Mapping[str, SampleTable]) -> tuple[int, list[Note]]:
    """The index of STAR's column, which must be the same for all samples."""
    if next(iter(tables.values())).values.shape[1] == 1:
        return 0, []
    totals = np.array(
        [t.values[~t.ids.str.fullmatch(SUMMARY_ROW), 1:].sum(axis=0) for t in tables.values()]
    )
    forward_fractions = (totals[:, 0] + 0.5) / (totals.sum(axis=1) + 1)
    columns = list(map(_classify_strand, forward_fractions))
    pooled = (totals[:, 0].sum() + 0.5) / (totals.sum() + 1)
    # A stranded column would lose half or all of the reads of a library of another kind.
    is_mixed = len(set(columns)) > 1 and np.ptp(forward_fractions) > 0.25
    column = 0 if is_mixed else _classify_strand(pooled)
    text = (
        f"STAR's {_STRAND_NAMES[column]} counts are used for all samples: {pooled:.0%} of the "
        "stranded counts are on the forward strand."
    )
    if is_mixed:
        kinds = {_STRAND_NAMES[kind]: name for name, kind in zip(tables, columns, strict=True)}
        examples = format_list(f"{name} is {kind}" for kind, name in kinds.items())
        text += f" The libraries differ ({examples}), which may be a batch."
    return column, [Note(COUNT_TOPIC, text, warning=bool(is_mixed))]


def _join_ids(tables: Mapping[str, SampleTable]) -> tuple[pd.Index, list[Note]]:
    (first_name, first), *_ = tables.items()
    if all(table.ids.equals(first.ids) for table in tables.values()):
        return first.ids, []
    omits_zeros = all(table.values.all() for table in tables.values())
    ids = first.ids
    for name, table in tables.items():
        validate_ids(table.ids, "gene id", name)
        different = first.ids.symmetric_difference(table.ids)
        different = different[~different.str.fullmatch(SUMMARY_ROW)]
        if len(different) > (len(first.ids) if omits_zeros else 0):
            raise InputError(
                f"{name} and {first_name} list different genes: {len(different):,} ids, such as "
                f"{format_list(different[:3])}, are in only one. Count all samples against one "
                "annotation, or name the odd ones in `exclude`."
            )
        ids = ids.union(table.ids, sort=False)
    if omits_zeros and any(len(table.ids) < len(ids) for table in tables.values()):
        text = "No file lists a count of 0, so a gene that a file lacks has 0 in that sample."
        return ids, [Note(COUNT_TOPIC, text, warning=True)]
    return ids, []


def join_sample_files(metadata: Dataset, files: Mapping[str, CountFile], name: str) -> Dataset:
    """`files` is by sample id. A sample without one, which `exclude` drops, has missing values."""
    if not files:
        raise InputError("'exclude' names every sample, which leaves nothing to analyse.")
    by_file = dict(_read_tables(list(files.values())))
    tables = {sample: by_file[file] for sample, file in files.items()}
    _check_same_quantity(tables)
    column, strand_notes = _select_strand(tables)
    ids, id_notes = _join_ids(tables)
    values = np.full((len(ids), len(metadata.samples)), np.nan, order="F")
    for sample, table in tables.items():
        target = values[:, metadata.samples.index.get_loc(sample)]
        target[:] = 0
        rows = slice(None) if table.ids.equals(ids) else ids.get_indexer(table.ids)
        target[rows] = table.values[:, column]
    first = next(iter(tables.values()))
    annotation = parse_annotation(first.ids, list(first.annotation), [*first.annotation.values()])
    if not first.ids.equals(ids):
        annotation = align_annotation(ids, annotation)
    metadata = replace(metadata, description=replace(metadata.description, quantity=first.quantity))
    return attach_values(name, metadata, values, ids, annotation, [*strand_notes, *id_notes])
