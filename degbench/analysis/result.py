"""A contrast's summary and tables, and their files."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel

from degbench.analysis.file_names import TABLE_FILES, get_change_column
from degbench.common.notes import Note
from degbench.common.tables import read_table, write_table
from degbench.sources.dataset import ID_NAMES, Description, RowName

UNREPORTED_TABLES = ("methods", "pairwise", "gene_level")
"""The tables that the figures and the page do not read."""
_REQUIRED_TABLES = ("genes", "samples")
_TEXT_COLUMNS = {"probe", "symbol", "sample", "title", "group", "method", "other"}
_TEXT_COLUMNS |= {"reference", "test", "blank_in"}
_EMPTY_HEADERS = {
    "normalization": "sample, group, mean_expression, offset, removed",
    "pairwise": "probe, reference, test, {change}, statistic, df, p_value, fdr, method",
    "permutation_fdr": "method, cutoff, pi0, called, fdr_mean, fdr_median, fdr_75, fdr_90",
    "sam_delta": "delta, cut_low, cut_high, called, false_median, false_90, fdr_median, fdr_90",
    "overlap": "method, other, size, shared, shared_proportion, jaccard",
    "overlap_pca": "method, pc1, pc2",
    "intersections": "genes called",
    "variance_trend": "probe, mean_log_count, root_sd, trend",
}


class MethodOutcome(BaseModel):
    name: str
    label: str
    """The display name, such as `Welch (unadjusted)`."""
    citation: str
    caveat: str = ""
    failure: str = ""
    """Why it could not run; blank if it ran."""
    has_p_values: bool = True
    unadjusted: bool = False
    """It ignores the contrast's covariates, so it is no support for the adjusted result."""
    inflated: bool = False
    """Calibration found that it calls too many genes here."""
    called: int = 0
    """Genes at or below the FDR level."""
    shared_with_main: int = 0
    """How many of those are also called in genes.tsv."""


class GroupInfo(BaseModel):
    label: str
    size: int


class PairInfo(BaseModel):
    """A pair of three or more groups."""

    reference: str
    test: str
    file: str
    """Its gene table, in the directory `pairwise`."""
    method: str
    called: int


def format_directions(up: int, down: int, kind: str, group_count: int) -> str:
    if kind == "groups" and group_count > 2:
        return f"any difference among {group_count} groups"
    return (
        f"{up:,} up, {down:,} down" if kind == "groups" else f"{up:,} positive, {down:,} negative"
    )


class ContrastSummary(BaseModel):
    """The content of summary.json."""

    dataset: str
    contrast: str
    description: Description
    field: str
    design: Literal["groups", "slope", "interaction"] = "groups"
    effect: str = ""
    """What a change is, such as `drug minus control`."""
    is_logged: bool = True
    is_counts: bool = False
    row_name: RowName = "probe"
    normalize: str = ""
    """The setting; `none` where `auto` kept the values."""
    groups: list[GroupInfo]
    """The reference first. A slope's groups are ranges of its field."""
    adjusted_for: list[str]
    pairs: list[PairInfo] = []
    method: str
    """The name of the method behind genes.tsv."""
    fdr_level: float
    probes: int
    tested: int
    up: int
    down: int
    """The calls by the sign of their change. For an F test only their sum has a meaning."""
    notes: list[Note]
    """Decisions in the order taken, and warnings. A sample flag names its samples."""
    methods: list[MethodOutcome]
    sample_pca_inertia: list[float]
    """The share of variance on `pc1` and `pc2` of the sample table."""
    overlap_linkage: list[list[float]] = []
    """Ward linkage in SciPy's form, over the rows of `overlap_pca`."""
    overlap_pca_inertia: list[float] = []
    overlap_p_value: float
    """The gene lists that are compared hold the genes below this p-value."""
    relabellings: int
    enumerated: bool
    seed: int
    settings: dict[str, Any] = {}
    """The preprocessing and contrast settings behind genes.tsv that are not at their defaults.

    Under `treat` it always has `treat_threshold`.
    """
    format: Literal[1] = 1

    @property
    def change_column(self) -> str:
        return get_change_column(self.is_logged)

    @property
    def id_name(self) -> str:
        return ID_NAMES[self.row_name]

    @property
    def is_f_test(self) -> bool:
        return self.design == "groups" and len(self.groups) > 2

    def format_messages(self) -> list[str]:
        """Return the result and the warnings, for the terminal."""
        directions = format_directions(self.up, self.down, self.design, len(self.groups))
        result = (
            f"{self.up + self.down:,} of {self.tested:,} {self.row_name}s at an FDR of "
            f"{self.fdr_level:g} by {self.method} "
            f"({directions if self.is_f_test else f'{self.effect}: {directions}'})"
        )
        return [result, *(str(note) for note in self.notes if note.warning)]


@dataclass(frozen=True)
class ContrastTables:
    """docs/results.md describes the tables. One that does not apply has no rows."""

    summary: ContrastSummary
    genes: pd.DataFrame
    methods: pd.DataFrame = field(default_factory=pd.DataFrame)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    normalization: pd.DataFrame = field(default_factory=pd.DataFrame)
    top_values: pd.DataFrame = field(default_factory=pd.DataFrame)
    permutation_fdr: pd.DataFrame = field(default_factory=pd.DataFrame)
    sam_delta: pd.DataFrame = field(default_factory=pd.DataFrame)
    overlap: pd.DataFrame = field(default_factory=pd.DataFrame)
    overlap_pca: pd.DataFrame = field(default_factory=pd.DataFrame)
    gene_level: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairwise: pd.DataFrame = field(default_factory=pd.DataFrame)
    intersections: pd.DataFrame = field(default_factory=pd.DataFrame)
    variance_trend: pd.DataFrame = field(default_factory=pd.DataFrame)

    def get_table(self, name: str) -> pd.DataFrame:
        """Return a table, with its usual columns if it has none."""
        if len((table := getattr(self, name)).columns):
            return table.copy(deep=False)
        header = _EMPTY_HEADERS.get(name, "probe").format(change=self.summary.change_column)
        return pd.DataFrame(columns=header.split(", "))

    def save(self, directory: Path, names: Iterable[str] = TABLE_FILES) -> None:
        (directory / "summary.json").write_text(self.summary.model_dump_json(indent=1), "utf-8")
        for name in names:
            write_table(self.get_table(name), directory / TABLE_FILES[name])

    @classmethod
    def load(cls, directory: Path, skip: Collection[str] = ()) -> Self:
        """Tables in `skip`, and those an earlier release lacked, are empty."""
        tables = {
            name: read_table(directory / file_name, _TEXT_COLUMNS)
            for name, file_name in TABLE_FILES.items()
            if name not in skip and (name in _REQUIRED_TABLES or (directory / file_name).exists())
        }
        summary = ContrastSummary.model_validate_json((directory / "summary.json").read_bytes())
        return cls(summary, **tables)
