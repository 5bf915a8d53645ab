"""Read an AnnData, from memory or an `.h5ad` file. It is duck-typed, as anndata is optional."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.distributions import subsample_rows
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.sources.annotation.columns import list_annotation_columns, parse_annotation
from degbench.sources.counts.names import is_count_name
from degbench.sources.dataset import (
    Dataset,
    Description,
    ValueType,
    attach_values,
    build_metadata,
    update_dataset,
)
from degbench.sources.files import SourceFile, check_limit
from degbench.sources.ids import create_index
from degbench.sources.tables.frames import format_cells
from degbench.sources.tables.sheets import TextTable
from degbench.sources.value_type.counts import detect_counts, has_count_distribution, is_from_arrays
from degbench.sources.value_type.log1p import LOG1P_QUANTITY, has_sequencing_zeros, is_like_log1p

_COUNT_LAYERS = ("counts", "raw_counts")
_LOGARITHMS = {np.e: "ln(x + 1)", 2: "log2(x + 1)", 10: "log10(x + 1)"}
_MIN_CORRELATION = 0.9


def _read_matrix(name: str, metadata: Dataset, matrix: Any, var: pd.DataFrame) -> Dataset:
    matrix = matrix if hasattr(matrix, "toarray") else matrix[:]  # a backed one is on disk
    values = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float, order="C")
    probe_ids = format_cells(var.index)
    # CELLxGENE's schema has the symbols in `feature_name`.
    var = var.rename(columns={"feature_name": "gene_name"}).reset_index(allow_duplicates=True)
    header = list(create_index(var.columns))
    columns = list_annotation_columns(header, range(len(header)))
    cells = [format_cells(var.iloc[:, i]) for i in columns]
    annotation = parse_annotation(probe_ids, [header[i] for i in columns], cells)
    return attach_values(name, metadata, values.T, probe_ids, annotation)


def _describe_values(dataset: Dataset, text: str = "", **changes: Any) -> Dataset:
    notes = [Note("Values", text)] if text else []
    return update_dataset(dataset, notes, description=replace(dataset.description, **changes))


def _read_layer(name: str, data: Any, metadata: Dataset, key: str) -> Dataset:
    dataset = _read_matrix(name, metadata, data.layers[key], data.var)
    text = f"Taken from the layer '{key}' of {name}, not from X."
    return _describe_values(dataset, text, quantity=key if "count" in key.lower() else "")


def _read_raw(name: str, data: Any, metadata: Dataset) -> Iterator[Dataset]:
    if data.raw is not None:
        dataset = _read_matrix(name, metadata, data.raw.X, data.raw.var)
        yield _describe_values(dataset, f"Taken from `raw` of {name}, not from X.")


def _is_counts(dataset: Dataset) -> bool:
    """A name is not enough: scanpy overwrites a layer that was assigned X without a copy."""
    value_type = detect_counts(dataset) or ValueType()
    if dataset.description.quantity and value_type.conflict:  # estimates, once `scale` is set
        return True
    return value_type.scale == "counts" and not value_type.conflict


def _is_standardized(dataset: Dataset) -> bool:
    """`scanpy.pp.scale` gives each gene an SD of 1, with or without centring."""
    rows = subsample_rows(dataset.values)
    sds = rows.std(axis=1, ddof=min(1, rows.shape[1] - 1))
    return bool(np.any(rows < 0) or np.mean(abs(sds - 1) < 0.01) > 0.5)


def _standardize_residuals(logs: Floats) -> Floats:
    """Remove the effects of genes and samples, and scale each row to a norm of 1."""
    residuals = logs - logs.mean(axis=1, keepdims=True)
    residuals -= np.median(residuals, axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    return residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)


def _is_derived_from(main: Dataset, counts: Dataset) -> bool:
    """Normalising, logging and scaling all preserve how a gene varies between samples."""
    ids, count_ids = main.probes.index, counts.probes.index
    first, second = main.values, counts.values
    if not ids.equals(count_ids):
        is_first = ~count_ids.duplicated()
        indices = count_ids[is_first].get_indexer(ids)
        first, second = first[indices >= 0], second[is_first][indices[indices >= 0]]
    first, second = subsample_rows(first), subsample_rows(second)
    is_usable = np.isfinite(first + second).all(axis=1) & (np.ptp(first, axis=1) > 0)
    if not is_usable.any():
        return False
    means = second.mean(axis=1)
    is_usable &= means >= np.median(means[is_usable])
    first, second = first[is_usable], second[is_usable]
    if first.min() >= 0 and first.max() > 100:
        first = np.log1p(first)
    products = _standardize_residuals(first) * _standardize_residuals(np.log1p(abs(second)))
    return bool(np.median(products.sum(axis=1)) > _MIN_CORRELATION)


def _find_counts(name: str, data: Any, metadata: Dataset, main: Dataset | None) -> Dataset | None:
    """`main` is X. Only the conventional layers are trusted without being compared with it."""
    keys = [key for key in data.layers if key is not None and is_count_name(key)]
    layers = (_read_layer(name, data, metadata, key) for key in _COUNT_LAYERS if key in keys)
    if counts := next(filter(_is_counts, chain(layers, [main] if main else [])), None):
        return counts
    layers = (_read_layer(name, data, metadata, key) for key in keys if key not in _COUNT_LAYERS)
    for dataset in filter(_is_counts, chain(layers, _read_raw(name, data, metadata))):
        is_reads = dataset.description.quantity or has_count_distribution(dataset)
        if is_reads and (not main or _is_derived_from(main, dataset)):
            return dataset
    return None


def _declare_base(dataset: Dataset, base: float) -> Dataset:
    if base not in _LOGARITHMS:
        dataset, base = replace(dataset, values=dataset.values * np.log2(base)), 2
    return _describe_values(dataset, processing=(_LOGARITHMS[base],))


def _label_sequencing_values(dataset: Dataset) -> Dataset:
    """With or without `uns['log1p']`, X may come from `log1p` or `scanpy.pp.normalize_total`."""
    rows = subsample_rows(dataset.values)
    if is_from_arrays(dataset) or np.any(rows < 0) or not np.any(rows % 1 > 0):
        return dataset
    is_logged = is_like_log1p(rows)
    if not has_sequencing_zeros(rows if is_logged else np.log2(rows + 1)):
        return dataset
    if is_logged:
        return _describe_values(dataset, quantity=LOG1P_QUANTITY)
    sums = np.nansum(dataset.values, axis=0)
    is_normalized = np.ptp(sums) < 1e-4 * sums.mean()
    return _describe_values(dataset, quantity="normalised X") if is_normalized else dataset


def _select_values(name: str, data: Any, metadata: Dataset, prefers_counts: bool) -> Dataset:
    has_x = all(data.shape) and not ((data.isbacked and "X" not in data.file) or data.X is None)
    main = _read_matrix(name, metadata, data.X, data.var) if has_x else None
    searches_counts = all(data.shape) and (prefers_counts or not main)
    if searches_counts and (counts := _find_counts(name, data, metadata, main)):
        return counts
    if not main:
        raise InputError(f"{name} has no values in X. Assign a layer to X, as samples × genes.")
    if "log1p" not in data.uns:
        return _label_sequencing_values(main)
    # Older versions of anndata omit a base of None from the file.
    base = float(dict(data.uns["log1p"]).get("base") or np.e)
    for dataset in chain([main], filterfalse(_is_counts, _read_raw(name, data, metadata))):
        if not _is_standardized(dataset):
            return _label_sequencing_values(_declare_base(dataset, base))
    raise InputError(
        f"{name} has uns['log1p'], but X is negative or has an SD of 1 per gene, so it was scaled "
        "or corrected afterwards, and no layer holds counts. Put the raw counts in "
        "layers['counts']. If X is still a logarithm, delete uns['log1p'] and set `scale`."
    )


def read_anndata(name: str, data: Any, sheet: TextTable | None, prefers_counts: bool) -> Dataset:
    sample_ids = format_cells(data.obs_names)
    if sheet:
        sheet.check_orientation(name, format_cells(data.var_names), sample_ids)
    check_limit(name, len(sample_ids), "samples")
    fields = {
        f"{key} (obs)" if str(key).casefold() == "sample" else str(key): format_cells(cells)
        for key, cells in data.obs.items()
    }
    metadata = build_metadata(name, pd.DataFrame(fields or None, sample_ids), Description())
    return _select_values(name, data, metadata, prefers_counts)


def read_anndata_file(
    path: Path, sha256: str | None, sheet: TextTable | None, prefers_counts: bool
) -> Dataset:
    (file := SourceFile.from_path(path)).verify_checksum(sha256)
    try:
        from anndata import read_h5ad
    except ImportError:
        raise InputError(
            f"{path.name} needs the extra `anndata`, which is not installed."
        ) from None
    try:
        data = read_h5ad(path)
    except Exception as error:  # h5py and anndata have no common base class
        raise InputError(f"{path.name} is not a readable AnnData file ({error}).") from None
    return update_dataset(read_anndata(path.name, data, sheet, prefers_counts), file=file)
