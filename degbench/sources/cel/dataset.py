"""Build a Dataset from its samples' CEL files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from degbench.common.errors import DegbenchError, InputError, format_list
from degbench.common.notes import Note
from degbench.sources.annotation.remote import RemoteAnnotation
from degbench.sources.cel.definitions import (
    ChipDefinition,
    fetch_definition,
    get_chip_platform,
    get_package_name,
)
from degbench.sources.cel.files import CelFile, read_scans
from degbench.sources.cel.rma import Rma
from degbench.sources.cel.scans import Scan
from degbench.sources.dataset import ArrayQuality, Dataset, attach_values
from degbench.sources.files import SourceFile
from degbench.sources.ids import create_index

type CelFiles = Mapping[str, CelFile]
"""By sample id."""
type _Scans = Iterator[tuple[str, Scan]]


def _describe_chip(scan: Scan) -> str:
    return f"{scan.chip[:80]} ({scan.shape[0]} × {scan.shape[1]} cells)"


def _identify_chip(scan: Scan) -> tuple[str, tuple[int, int]]:
    return get_package_name(scan.chip), scan.shape


def _check_one_chip(files: CelFiles) -> None:
    """Reads every file, so it is called only to explain a failure."""
    chips: dict[object, tuple[str, list[str]]] = {}
    for sample, scan in read_scans(files):
        _, samples = chips.setdefault(_identify_chip(scan), (_describe_chip(scan), []))
        samples.append(files[sample].format_label(sample))
    if len(chips) > 1:
        groups = sorted(chips.values(), key=lambda group: len(group[1]))
        summary = "; ".join(f"{chip}: {format_list(names, 5)}" for chip, names in groups)
        raise InputError(
            f"The CEL files are from {len(chips)} chips, which RMA cannot mix. {summary}. "
            "Make one data set per chip, or name the other samples in `exclude`."
        )


def _open_scans(files: CelFiles) -> tuple[Scan, ChipDefinition, SourceFile, _Scans]:
    """Return the first scan, its chip's definition and download, and all the scans."""
    sample, first = next(scans := read_scans(files))
    try:
        definition, file = fetch_definition(first.chip, files[sample].name)
        is_same_shape = tuple(definition.shape) in ((), first.shape)
        if not is_same_shape or definition.cells.max() >= first.intensities.size:
            raise InputError(
                f"{files[sample].name} says that it is from {_describe_chip(first)}, but that "
                f"chip's definition, {file.name}, is for another size."
            )
    except DegbenchError:
        _check_one_chip(files)
        raise
    return first, definition, file, chain([(sample, first)], scans)


def _fetch_annotation(metadata: Dataset, chip: str) -> RemoteAnnotation:
    """The chip's own platform comes first: a series' may describe remapped probe sets."""
    platform = get_chip_platform(chip) or metadata.description.platform or chip
    return RemoteAnnotation.from_platform(platform, None)


def fetch_chip_files(metadata: Dataset, files: CelFiles, annotate: bool) -> dict[str, str | None]:
    """Cache what `summarize_arrays` needs, and return the state of each cache entry."""
    first, _, definition_file, _ = _open_scans(files)
    origins = [*metadata.description.files, *(file.origin for file in files.values())]
    states = {file.name: file.sha256 for file in (*origins, definition_file) if file and file.url}
    return states | (_fetch_annotation(metadata, first.chip).states if annotate else {})


def summarize_arrays(metadata: Dataset, files: CelFiles, annotate: bool) -> Dataset:
    """Run RMA over exactly the samples of `metadata`. `annotate` adds GEO's gene symbols."""
    ids = metadata.samples.index
    first, definition, definition_file, scans = _open_scans(files)
    rma = Rma(definition, len(ids))
    for sample, scan in scans:
        if _identify_chip(scan) != _identify_chip(first):
            _check_one_chip(files)
        try:
            rma.add_scan(ids.get_loc(sample), scan)
        except ValueError as error:
            raise InputError(
                f"The background of {files[sample].name} cannot be estimated: it has {error}. "
                f"If the scan failed, add {sample} to `exclude`."
            ) from None
    values, quartiles = rma.summarize()
    rows = np.where(np.isnan(quartiles), np.array(None), quartiles).tolist()  # JSON has no NaN
    origins = (*metadata.description.files, *(f.origin for f in files.values()), definition_file)
    description = replace(
        metadata.description,
        processing=("RMA, log2",),
        value_type="",
        files=tuple(dict.fromkeys(filter(None, origins))),
        chip=first.chip,
        arrays=tuple(
            ArrayQuality(sample, files[sample].name, *row)
            for sample, row in zip(ids, rows, strict=True)
        ),
    )
    text = (
        f"The CEL files of {len(ids):,} {first.chip} arrays were summarised together by RMA "
        f"(Irizarry et al., 2003), with the chip definition {get_package_name(first.chip)}. "
        "Each array affects the values of the others; excluded samples took no part."
    )
    metadata, notes = replace(metadata, description=description), [Note("Raw data", text)]
    probe_ids = create_index(definition.probe_sets)
    dataset = attach_values(first.chip, metadata, values, probe_ids, notes=notes)
    return _fetch_annotation(metadata, first.chip).attach_symbols(dataset) if annotate else dataset
