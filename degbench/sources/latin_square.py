"""Affymetrix's HG-U133A Latin-square experiment: its design, and three Bioconductor archives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from math import isqrt
from pathlib import Path

import numpy as np
import pandas as pd

from degbench.common.errors import InputError
from degbench.settings.accessions import RAW_LATIN_SQUARE
from degbench.settings.contrast import SourceSettings
from degbench.sources import r_data
from degbench.sources.cel.files import CelFile
from degbench.sources.cel.scans import Scan
from degbench.sources.dataset import (
    Dataset,
    Description,
    attach_values,
    build_metadata,
    update_dataset,
)
from degbench.sources.download.cache import fetch_file
from degbench.sources.files import SourceFile
from degbench.sources.ids import create_index

LATIN_SQUARE_TITLE, _CHIP = "Affymetrix HG-U133A Latin square", "HG-U133A_tag"
_ARRAY_NAME = r"(?i)Expt(?P<experiment>\d+)_R(?P<replicate>\d+)"
_ARRAY_IDS = [f"Expt{e}_R{r}" for r in range(1, 4) for e in range(1, 15)]
_CONCENTRATIONS = np.array([0, *2.0 ** np.arange(-3, 10)])
# Each three share a concentration: in experiment 1, in the order of `_CONCENTRATIONS`.
_SPIKES = """
    203508_at 204563_at 204513_s_at  204205_at 204959_at 207655_s_at
    204836_at 205291_at 209795_at  207777_s_at 204912_at 205569_at
    207160_at 205692_s_at 212827_at  209606_at 205267_at 204417_at
    205398_s_at 209734_at 209354_at  206060_s_at 205790_at 200665_s_at
    207641_at 207540_s_at 204430_s_at  203471_s_at 204951_at 207968_s_at
    AFFX-r2-TagA_at AFFX-r2-TagB_at AFFX-r2-TagC_at  AFFX-r2-TagD_at AFFX-r2-TagE_at AFFX-r2-TagF_at
    AFFX-r2-TagG_at AFFX-r2-TagH_at AFFX-DapX-3_at  AFFX-LysX-3_at AFFX-PheX-3_at AFFX-ThrX-3_at
"""


@dataclass(frozen=True)
class _Archive:
    content: str
    url_path: str
    data_name: str
    value_sum: float | None = None
    """Identifies the data independently of how the archive was packed."""


_ARCHIVES = {
    "spkTools": _Archive(
        "500 probe sets on all 42 arrays",
        "bioc/src/contrib/spkTools_1.58.0.tar.gz",
        "affy",
        129_674.42,
    ),
    "SpikeInSubset": _Archive(
        "all probe sets in experiments 6 and 7",
        "data/experiment/src/contrib/SpikeInSubset_1.42.0.tar.gz",
        "rma133",
        810_552.35,
    ),
    RAW_LATIN_SQUARE: _Archive(
        "all probe sets on all 42 arrays",
        "data/experiment/src/contrib/SpikeIn_1.44.0.tar.gz",
        "SpikeIn133",
    ),
}


def build_concentrations(experiments: pd.Series) -> pd.DataFrame:
    """Spiked probes × samples, in pM, given each sample's experiment from 1 to 14."""
    probes = create_index(_SPIKES.split(), "probe")
    steps = np.arange(len(probes))[:, None] // 3 + experiments.to_numpy(int) - 1
    return pd.DataFrame(_CONCENTRATIONS.take(steps, mode="wrap"), probes, experiments.index)


def _describe_arrays(accession: str, ids: pd.Index) -> tuple[pd.DataFrame, Description]:
    title = (
        f"{LATIN_SQUARE_TITLE}: {_ARCHIVES[accession].content}"
        if accession
        else f"{LATIN_SQUARE_TITLE}, in part"
    )
    description = Description(title, accession, processing=("RMA, log2",))
    return ids.to_series().str.extract(_ARRAY_NAME), description


def describe_cel_files(names: pd.Index) -> tuple[pd.DataFrame, Description] | None:
    """Return None unless the files have the names that Affymetrix gave them."""
    if not names.str.fullmatch(r"(?i).*U133A.*Latin_?Square_Expt(1[0-4]|[1-9])_R[1-3]\..*").all():
        return None
    return _describe_arrays(RAW_LATIN_SQUARE * (len(names) == len(_ARRAY_IDS)), names)


def _read_matrix(archive: _Archive, path: Path) -> pd.DataFrame:
    """The `exprs` of an ExpressionSet or AffyBatch."""
    with r_data.open_package_data(path, archive.data_name) as objects:
        slots = r_data.get_attributes(next(iter(objects.values())))
        matrix = dict(r_data.iterate_environment(slots["assayData"]))["exprs"]
        rows, columns = r_data.get_attributes(matrix)["dimnames"].value
        arrays = create_index(r_data.list_strings(columns))
        arrays = arrays.str.replace(r".*(Expt\d+_R\d+).*", r"\1", regex=True)
        probes = create_index(r_data.list_strings(rows)) if archive.value_sum else None
        values = np.asarray(matrix.value, float).reshape((-1, len(arrays)), order="F")
        table = pd.DataFrame(values, probes, arrays, copy=False)
    if archive.value_sum:
        is_valid = abs(values.sum() - archive.value_sum) < 0.01
    else:
        is_square = isqrt(len(values)) ** 2 == len(values)
        is_valid = is_square and sorted(arrays) == sorted(_ARRAY_IDS) and np.isfinite(values).all()
    if not is_valid:
        raise InputError(f"{path.name} does not hold the published Latin-square values.")
    return table


def _fetch_archive(settings: SourceSettings) -> tuple[str, Path, SourceFile]:
    """The canonical accession, and the path and provenance of its cached archive."""
    name = next(name for name in _ARCHIVES if name.casefold() == settings.source[0].casefold())
    if settings.use_raw_data and name != RAW_LATIN_SQUARE:
        raise InputError(f"{name} has no raw data. Use `source: {RAW_LATIN_SQUARE}`.")
    url = f"https://bioconductor.org/packages/3.18/{_ARCHIVES[name].url_path}"
    validate = partial(_read_matrix, _ARCHIVES[name])
    return name, *fetch_file(Path(url).name, url, validate, pin=settings.sha256)


def fetch_files(settings: SourceSettings) -> dict[str, str | None]:
    *_, file = _fetch_archive(settings)
    return {file.name: file.sha256}


def _read_scans(path: Path, arrays: Collection[str]) -> Iterator[tuple[str, Scan]]:
    table = _read_matrix(_ARCHIVES[RAW_LATIN_SQUARE], path)
    shape = isqrt(len(table)), isqrt(len(table))
    return ((name, Scan(_CHIP, shape, table[name].to_numpy())) for name in table if name in arrays)


def fetch_cel_files(settings: SourceSettings, metadata: Dataset) -> dict[str, CelFile]:
    _, path, file = _fetch_archive(settings)
    return {name: CelFile(path, name, file, _read_scans) for name in metadata.samples.index}


def read_dataset(settings: SourceSettings, sheet: object, metadata_only: bool) -> Dataset:
    accession, path, file = _fetch_archive(settings)
    if accession == RAW_LATIN_SQUARE:
        return build_metadata(path.name, *_describe_arrays(accession, create_index(_ARRAY_IDS)))
    table = _read_matrix(_ARCHIVES[accession], path)
    metadata = build_metadata(path.name, *_describe_arrays(accession, table.columns))
    metadata = update_dataset(metadata, file=file)
    return attach_values(path.name, metadata, np.array(table, order="F"), table.index)
