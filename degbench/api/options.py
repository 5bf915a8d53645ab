"""The keyword arguments of the Python interface: the keys of config/README.md."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

import pandas as pd

from degbench.methods.method import Method
from degbench.settings.contrast import (
    DuplicateProbes,
    MissingCovariates,
    Normalization,
    Organism,
    Ratio,
    Scale,
    Transform,
)
from degbench.sources.dataset import Dataset

if TYPE_CHECKING:
    from anndata import AnnData

type File = str | PathLike[str]
type Source = File | list[File] | pd.DataFrame | AnnData | Dataset
type Values = str | float | Iterable[str | float] | None


class DatasetOptions(TypedDict, total=False):
    samples: File | pd.DataFrame | None
    annotation: File | pd.DataFrame | None
    platform: str | None
    use_raw_data: bool
    exclude: Values
    sha256: str | None
    lock_file: File | None
    missing_value: str | float
    extract_fields: Mapping[str, str]
    organism: Organism
    expected_author: str | None
    supplementary_file: str | None
    quantity: str | None
    scale: Scale
    transform: Transform
    normalize: Normalization
    ratio: Ratio
    technical_replicates: str
    duplicate_probes: DuplicateProbes


class ContrastOptions(DatasetOptions, total=False):
    by: str | None
    reference: Values
    test: Values
    groups: Iterable[Values]
    slope: str | None
    interaction: Mapping[str, Values] | None
    where: Mapping[str, Values] | None
    adjust_for: Values
    missing_covariates: MissingCovariates
    method: str | Method | None
    min_expression: float | None
    treat_threshold: float
    published_table: File | pd.DataFrame | None
    published_sheet: str | None
    published_columns: Mapping[str, str] | None
    sensitivity: bool
    gene_sets: File | Iterable[File] | Mapping[str, Iterable[str]] | None
    min_set_size: int
    max_set_size: int | None
    plugins: File | Method | Iterable[File | Method]
    seed: int
    permutations: int
    fdr: float
    overlap_p_value: float


class CalibrationOptions(ContrastOptions, total=False):
    draws: int
    power_draws: int
    genes: int
    fold_changes: float | Iterable[float]
    planted_share: float
    sizes: Iterable[int]
    target_power: float
