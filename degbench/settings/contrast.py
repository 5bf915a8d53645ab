"""The settings of a data set and its contrasts."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from degbench.settings.accessions import get_source_kind, is_accession
from degbench.settings.base import CaseInsensitive, Settings, String, StringList

Scale = Literal[
    "auto", "log2", "log10", "ln", "linear", "ct", "beta", "signed_fold_change", "counts"
]
Transform = Literal["log2", "log2p1", "log2_positive", "none"]
Normalization = Literal["auto", "none", "quantile", "median", "quantile_before_log"]
Organism = Literal["auto", "human", "mouse", "rat"]
Ratio = Literal[
    "auto", "sample/reference", "reference/sample", "cy5/cy3", "cy3/cy5", "ch1/ch2", "ch2/ch1"
]
DuplicateProbes = Literal["refuse", "mean", "highest_mean", "keep"]
MissingCovariates = Literal["refuse", "drop"]


class SourceSettings(Settings):
    """Where a data set's values, sample fields and gene symbols come from."""

    source: StringList = Field(min_length=1)
    """A GEO or ArrayExpress accession, GEO files, a matrix, CEL files, or per-sample counts."""
    use_raw_data: bool = False
    """Download the study's Affymetrix CEL files, and compute the values by RMA."""
    platform: str | None = None
    """The GPL accession or array design to use, when the record has several."""
    samples: String | None = None
    """A sample sheet. It adds to the record's fields, or corrects them."""
    annotation: String | None = None
    """A table of probes and gene symbols, or a GEO platform file."""
    exclude: StringList = []
    """Ids of samples to leave out."""
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    """The checksum that the file of values must have."""
    missing_value: Annotated[str, CaseInsensitive] = "auto"
    """The number that stands for a missing value, such as 0 or -9999; or auto, or none."""
    extract_fields: dict[str, String] = {}
    """New sample fields, each as FIELD:REGEX. The value is the expression's first group."""
    organism: Annotated[Organism, CaseInsensitive] = "auto"
    """Download NCBI's table for this organism, to map Entrez or Ensembl ids to symbols."""
    expected_author: String | None = None
    """A surname. A record that does not list it among its authors is refused."""
    supplementary_file: String | None = None
    """Which files of a sequencing series, ArrayExpress record or archive. `*` is a wildcard."""
    quantity: String | None = None
    """Which quantity of an ArrayExpress record's files holds the values, such as CHPSignal."""

    @field_validator("missing_value")
    @classmethod
    def _check_missing_value(cls, text: str) -> str:
        if not re.fullmatch(r"auto|none|[-+]?\d*\.?\d+(e[-+]?\d+)?", text):
            raise ValueError(f"it should be auto, none or a number, not '{text}'")
        return text

    @model_validator(mode="after")
    def _check_file_selection(self) -> Self:
        kind = get_source_kind(self.source[0])
        if self.quantity and kind != "arrayexpress":
            raise ValueError("'quantity' applies to ArrayExpress only")
        if self.supplementary_file and kind == "latin_square":
            raise ValueError(f"'supplementary_file' does not apply to {self.source[0]}")
        return self

    def switch_raw_data(self) -> Self | None:
        """The settings of the study's other kind of data, raw or deposited, if it may have both."""
        if get_source_kind(self.source[0]) in ("local", "latin_square"):
            return None
        unset = dict.fromkeys(("sha256", "supplementary_file", "quantity"))
        return self.model_copy(update={"use_raw_data": not self.use_raw_data, **unset})

    @property
    def needs_download(self) -> bool:
        return is_accession(self.source[0]) or self.organism != "auto"

    @property
    def local_files(self) -> list[Path]:
        names = [name for name in self.source if not is_accession(name)]
        return [Path(name).expanduser() for name in (*names, self.samples, self.annotation) if name]


class PreprocessingSettings(Settings):
    """How deposited values become comparable log2 values."""

    scale: Annotated[Scale, CaseInsensitive] = "auto"
    """The scale of the deposited values."""
    transform: Annotated[Transform, CaseInsensitive] = "log2"
    """What is done to linear values. `log2p1` adds 1 before the logarithm."""
    normalize: Annotated[Normalization, CaseInsensitive] = "auto"
    """`auto` aligns a contrast's samples on their unchanged genes, if they disagree."""
    ratio: Annotated[Ratio, CaseInsensitive] = "auto"
    """The numerator and denominator of deposited ratios."""
    technical_replicates: String = "auto"
    """A field: samples that share its value are averaged into one. Or auto, or none."""
    duplicate_probes: Annotated[DuplicateProbes, CaseInsensitive] = "refuse"
    """What becomes of rows that share an id."""


class InteractionSettings(Settings):
    """A second factor. The change at its `test` level is compared with that at its `reference`."""

    by: String
    reference: StringList = Field(min_length=1)
    test: StringList = Field(min_length=1)


class PublishedColumns(Settings):
    """The headings of a published table's columns, where they are not recognised."""

    probe: String | None = None
    symbol: String | None = None
    gene_id: String | None = None
    log2_fold_change: String | None = None
    fold_change: String | None = None
    """A ratio, or a signed fold change."""
    statistic: String | None = None
    p_value: String | None = None
    fdr: String | None = None


class CheckSettings(Settings):
    """The checks of a contrast. They never change genes.tsv."""

    published_table: String | None = None
    """A paper's gene table: find the analysis that reproduces it."""
    published_sheet: String | None = None
    """The worksheet of that table, if its workbook has several."""
    published_columns: PublishedColumns = PublishedColumns()
    """Its headings, if they are not recognised, such as p_value=Sig. `none` ignores a column."""
    sensitivity: bool = False
    """Find how each gene's result depends on normalisation, filter, test and flagged samples."""

    @property
    def checks(self) -> list[str]:
        return ["reproduction"] * bool(self.published_table) + ["sensitivity"] * self.sensitivity


class ContrastSettings(CheckSettings):
    """Which samples are compared, and under which model."""

    by: String | None = None
    """The sample field that defines the groups."""
    reference: StringList = []
    """Values of the reference group. `*` is a wildcard."""
    test: StringList = []
    """Values of the test group. Changes are test minus reference."""
    groups: list[StringList] = []
    """Three or more groups for the F test, in place of `reference` and `test`."""
    slope: String | None = None
    """A numeric field, in place of `by`. Changes are per unit of it."""
    interaction: InteractionSettings | None = None
    """A second factor's `by`, `reference` and `test`: test whether the change differs with it."""
    where: dict[str, StringList] = {}
    """Keep only the samples with these field values."""
    adjust_for: StringList = []
    """Covariates: FIELD, FIELD:numeric, FIELD:categorical, FIELD:pairs or FIELD:random."""
    missing_covariates: Annotated[MissingCovariates, CaseInsensitive] = "refuse"
    """What becomes of samples that lack a value of `adjust_for`."""
    method: Annotated[str | None, CaseInsensitive] = None
    """The method behind genes.tsv. By default limma, or joint_t where pooling is wrong."""
    min_expression: float | None = None
    """Test only genes that reach this log2 value in as many samples as the smallest group has."""
    treat_threshold: float = Field(0.5, ge=0)
    """The log2 fold change that `treat` tests against."""

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.slope:
            if self.by or self.reference or self.test or self.groups or self.interaction:
                raise ValueError(
                    "'slope' takes the place of 'by', 'reference', 'test', 'groups' and "
                    "'interaction'; select its samples with 'where'"
                )
            return self
        if not self.by:
            raise ValidationError.from_exception_data(
                type(self).__name__, [{"type": "missing", "loc": ("by",), "input": None}]
            )
        if self.groups and self.interaction:
            raise ValueError("'interaction' goes with 'reference' and 'test', not with 'groups'")
        if self.groups and (self.reference or self.test):
            raise ValueError("give either 'groups', or 'reference' and 'test', not both")
        if self.groups and len(self.groups) < 3:
            raise ValueError("'groups' takes three or more; for two, give 'reference' and 'test'")
        if not self.groups and not (self.reference and self.test):
            raise ValueError("a contrast needs both 'reference' and 'test' (or 'groups')")
        return self

    @property
    def is_plain(self) -> bool:
        """Two groups and no covariates."""
        return not (self.groups or self.adjust_for or self.slope or self.interaction)


class AnalysisSettings(Settings):
    """The settings that all contrasts share."""

    seed: int = Field(1, ge=0)
    """Every random draw follows from this."""
    permutations: int = Field(200, ge=2, le=10_000)
    """Permutations for SAM and the permutation FDR. Designs with no more splits are enumerated."""
    fdr: float = Field(0.05, gt=0, lt=1)
    """The false discovery rate at which genes are called."""
    overlap_p_value: float = Field(0.05, gt=0, lt=1)
    """The tests' gene lists are compared at this p-value."""
