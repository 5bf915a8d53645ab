"""Choose, download and combine the files of a record's processed data."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import SourceSettings
from degbench.sources.arrayexpress.downloads import Download
from degbench.sources.arrayexpress.raw import list_cel_entries
from degbench.sources.arrayexpress.record import TOPIC, Record
from degbench.sources.arrayexpress.sdrf import MATRIX_FILE, PER_ARRAY_FILE, Assay, DataFile
from degbench.sources.arrayexpress.tables import Block, read_block, validate_table
from degbench.sources.dataset import Dataset, attach_values
from degbench.sources.download.transfer import NotFoundError
from degbench.sources.files import check_limit, matches_pattern
from degbench.sources.ids import create_index, match_sample_ids

_BINARY_FILE = re.compile(r"(?i).*\.(chp|cel|bam)(\.gz)?")
_RAW_ADVICE = "Set `use_raw_data: true` (--use-raw-data) to start from its CEL files."
_MIN_PROBE_FRACTION = 0.1  # the A and B chips of a set share about 1% of their probe sets


def _list_candidates(assay: Assay, pattern: str | None) -> list[DataFile]:
    """Without a `pattern`, matrices take precedence: other files often hold test results."""
    matrices, others = (
        [file for file in assay.list_files(kind) if not _BINARY_FILE.fullmatch(file.name)]
        for kind in (MATRIX_FILE, PER_ARRAY_FILE)
    )
    if not pattern:
        return matrices or others
    return [file for file in matrices + others if matches_pattern(file.name, pattern)]


def _get_raw_advice(record: Record) -> str:
    if any(map(list_cel_entries, record.assays)):
        return _RAW_ADVICE
    return "It has no CEL files either. Give a matrix of its values, with a sample sheet."


def _select_files(record: Record, settings: SourceSettings) -> dict[DataFile, list[Assay]]:
    """The assays of each file, without the excluded ones."""
    names = create_index(assay.name for assay in record.assays)
    excluded = set(match_sample_ids(create_index(settings.exclude), names))
    assays = [assay for index, assay in enumerate(record.assays) if index not in excluded]
    if not assays:
        raise InputError("'exclude' names every sample, which leaves nothing to analyse.")
    pattern = settings.supplementary_file
    candidates = [_list_candidates(assay, pattern) for assay in assays]
    available = dict.fromkeys(file.name for a in assays for file in _list_candidates(a, "*"))
    if not available:
        raise InputError(f"{record.accession} has no processed data. {_get_raw_advice(record)}")
    if not any(candidates):
        raise InputError(
            f"`supplementary_file`: '{pattern}' matches none of {format_list(available)}."
        )
    if missing := [a.name for a, files in zip(assays, candidates, strict=True) if not files]:
        raise InputError(
            f"{record.accession} lists no processed file{f' like {pattern}' if pattern else ''} "
            f"for {format_list(missing)}. Leave them out with `exclude`."
        )
    selected: dict[DataFile, list[Assay]] = {}
    first_mentions: dict[str, DataFile] = {}
    for assay, files in zip(assays, candidates, strict=True):
        if len(files) > 1:
            raise InputError(
                f"{record.accession} has several processed files for {assay.name}: "
                f"{format_list(file.name for file in files)}. Choose with `supplementary_file` "
                "(--supplementary-file), in which * is a wildcard."
            )
        selected.setdefault(first_mentions.setdefault(files[0].name, files[0]), []).append(assay)
    return selected


def fetch_processed_files(
    record: Record, settings: SourceSettings
) -> Iterator[tuple[DataFile, list[Assay], Download]]:
    record.check_supported()
    selected = _select_files(record, settings)
    if settings.sha256 and len(selected) > 1:
        raise InputError(
            f"'sha256' pins one file, but the values of {record.accession} are in "
            f"{len(selected):,}. Remove it; the lock file pins each of them."
        )
    for file, assays in selected.items():
        try:
            yield file, assays, record.downloader.fetch_text(file, validate_table, settings.sha256)
        except NotFoundError as error:  # a defect of the record, so `inspect` still shows fields
            raise InputError(f"{error} {_get_raw_advice(record)}") from None


def _combine_blocks(blocks: dict[str, Block], samples: pd.Index) -> tuple[pd.Index, Floats]:
    """Align the files by probe id. Excluded samples have no values."""
    ids = next(iter(blocks.values())).probe_ids
    if not (is_aligned := all(block.probe_ids.equals(ids) for block in blocks.values())):
        for name, block in blocks.items():
            if not block.probe_ids.is_unique:
                raise InputError(
                    f"{name} repeats probe ids, and the record's files list different probes, so "
                    "their rows cannot be aligned. Give a matrix with a sample sheet."
                )
            ids = ids.append(block.probe_ids.difference(ids, sort=False))
            check_limit(name, len(ids), "probes")
    values = np.full((len(ids), len(samples)), np.nan, order="F")
    for block in blocks.values():
        rows = np.arange(len(ids)) if is_aligned else ids.get_indexer(block.probe_ids)
        values[np.ix_(rows, samples.get_indexer(block.assay_names))] = block.values
    return ids, values


def _check_same_design(record: Record, values: Floats, samples: pd.Index) -> None:
    is_present = ~np.isnan(values)
    is_read = is_present.any(axis=0)
    is_typical = 2 * is_present.sum(axis=1) > is_read.sum()
    shared_counts = is_present[is_typical].sum(axis=0)
    is_other_design = shared_counts <= _MIN_PROBE_FRACTION * is_present.sum(axis=0)
    if len(mismatched := samples[is_read & is_other_design]):
        raise InputError(
            f"{format_list(mismatched)} of {record.accession} have other probes than most arrays "
            f"of {record.design}, so the SDRF states a wrong design. Leave them out with "
            "`exclude`, or correct their 'array design' in a sample sheet."
        )


def _iterate_notes(blocks: dict[str, Block], quantity: str, probe_count: int) -> Iterator[Note]:
    prefix = f"The values are the quantity '{quantity}' of" if quantity else "The values are from"
    yield Note(TOPIC, f"{prefix} {format_list(blocks, 3)}.")
    if unlisted := dict.fromkeys(n for block in blocks.values() for n in block.unlisted_columns):
        yield Note(TOPIC, f"Left out, as the SDRF lacks them: {format_list(unlisted)}.", True)
    if short := [name for name, block in blocks.items() if len(block.probe_ids) < probe_count]:
        text = f"Some of the {probe_count:,} probes are missing from {format_list(short, 6)}."
        yield Note(TOPIC, text, warning=True)


def _read_blocks(record: Record, settings: SourceSettings) -> tuple[dict[str, Block], set[str]]:
    """The values by file name, and the protocols that produced them."""
    listed = (file.name for assay in record.all_assays for file in _list_candidates(assay, "*"))
    assay_counts, blocks, protocols = Counter(listed), dict[str, Block](), set[str]()
    for file, assays, download in fetch_processed_files(record, settings):
        is_shared = assay_counts[file.name] > 1
        options = is_shared, settings.quantity, bool(record.geo_series)
        block = read_block(download.content_path, assays, record.all_assays, *options)
        if block.probe_ids.equals(ids := next(iter(blocks.values()), block).probe_ids):
            block = block._replace(probe_ids=ids)  # they take more memory than one array's values
        blocks[file.name] = block
        protocols.update(file.protocols)
    return blocks, protocols


def _get_common_quantity(record: Record, blocks: dict[str, Block]) -> str:
    names = {block.quantity: name for name, block in blocks.items()}
    if len(names) == 1:
        return next(iter(names))
    if len(names) == len(blocks) > 2:  # each column is named after its array
        return ""
    raise InputError(
        f"The files of {record.accession} hold different quantities: "
        f"{format_list(f'{quantity!r} in {name}' for quantity, name in names.items())}. Set "
        "`quantity` to one that all have, or leave arrays out with `exclude`."
    )


def read_processed_data(record: Record, settings: SourceSettings) -> Dataset:
    blocks, protocols = _read_blocks(record, settings)
    quantity, blank_count = _get_common_quantity(record, blocks), 0
    for name, block in blocks.items():
        if (is_blank := block.probe_ids == "").any():
            blank_count = max(blank_count, int(is_blank.sum()))
            kept = ~is_blank
            blocks[name] = block._replace(
                probe_ids=block.probe_ids[kept], values=block.values[kept]
            )
    metadata = record.build_metadata()
    ids, values = _combine_blocks(blocks, metadata.samples.index)
    _check_same_design(record, values, metadata.samples.index)
    notes = list(_iterate_notes(blocks, quantity, len(ids)))
    if blank_count:
        notes.append(Note(TOPIC, f"{blank_count:,} rows without a probe id are left out."))
    processing = (*record.investigation.describe_protocols(protocols), *filter(None, [quantity]))
    metadata = replace(metadata, description=replace(metadata.description, processing=processing))
    return attach_values(format_list(blocks, 3), metadata, values, ids, notes=notes)
