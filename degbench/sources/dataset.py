"""The data model that every source is read into, and its validated construction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.settings.contrast import PreprocessingSettings, Scale
from degbench.sources.files import SourceFile
from degbench.sources.ids import check_not_blank, create_index, validate_ids

REPEAT_SEPARATOR = " || "
"""Joins the values of a characteristic that one sample states more than once."""
SYMBOL_TOPIC, EXCLUSION_TOPIC = "Gene symbols", "Excluded samples"
REPLICATES_FIELD = "averaged samples"
LOG_SCALES = ("log2", "ln", "log10")
# The sample fields of two-colour arrays.
SECOND_CHANNEL = " (ch2)"
DYE_FIELD, REFERENCE_FIELD, RATIO_FIELD = "label_ch1", "reference channel", "stated ratio"

type RowName = Literal["probe", "gene"]
ID_NAMES: dict[RowName, str] = {"probe": "probe", "gene": "gene id"}
"""What the column `probe` of the result files holds."""


@dataclass(frozen=True)
class ArrayQuality:
    """The quartiles, over the probe sets, of an array's RLE and NUSE."""

    sample: str
    file: str
    rle_q25: float
    rle_median: float
    rle_q75: float
    nuse_q25: float | None
    """None, as are the next two, if the fit leaves too few residuals."""
    nuse_median: float | None
    nuse_q75: float | None


@dataclass(frozen=True)
class Description:
    """Study-level metadata."""

    title: str = ""
    accession: str = ""
    platform: str = ""
    pubmed_ids: tuple[str, ...] = ()
    processing: tuple[str, ...] = ()
    """Distinct free-text descriptions of the processing, used to infer the scale."""
    value_type: str = ""
    """A GEO DataSet's declared type, such as `count` or `log2 ratio`."""
    channels: int = 1
    files: tuple[SourceFile, ...] = ()
    study_type: str = ""
    """GEO's type of series, such as `Expression profiling by RT-PCR`."""
    is_sequencing: bool = False
    species: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    series: str = ""
    """The series that a GEO DataSet was made from."""
    chip: str = ""
    """If the values were computed from CEL files by RMA, the chip that those name."""
    arrays: tuple[ArrayQuality, ...] = ()
    """The arrays that went into RMA."""
    quantity: str = ""
    """For sequencing, the tool or column name that identifies the values: `STAR`, `TPM`."""


@dataclass(frozen=True)
class ValueType:
    """What the deposited values are."""

    scale: Scale | None = None
    """With a `conflict`, the likely scale, if any: setting it explicitly raises no warning."""
    conflict: str = ""
    """Why the values cannot be analysed until `scale` is set."""
    warning: str = ""
    evidence: str = ""
    rules_out_counts: bool = False
    """Whether `scale: counts` is plainly wrong, for the reason in `evidence`."""
    is_normalized_abundance: bool = False
    """Whether the values are FPKM, TPM or the like from sequencing, or their log(x + 1)."""

    @property
    def is_sequencing(self) -> bool:
        return self.scale == "counts" or self.is_normalized_abundance

    def is_abundance_under(self, setting: Scale) -> bool:
        """`is_normalized_abundance`, unless the `scale` setting contradicts the values."""
        scales = ("linear",) if self.scale in ("linear", "counts") else LOG_SCALES
        return self.is_normalized_abundance and setting in ("auto", *scales)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Expression values with their probes and samples."""

    values: Floats
    """Probes × samples, in Fortran order so that each sample is contiguous.

    NaN is missing. -Inf, the log of zero, is kept until preprocessing floors it.
    """
    probes: pd.DataFrame
    """Indexed by probe id, with the columns `symbol` and `gene_id`: text, blank if unknown."""
    samples: pd.DataFrame
    """Indexed by sample id, with one text column per field; blank where a sample lacks it."""
    description: Description = Description()
    notes: tuple[Note, ...] = ()
    preprocessing: PreprocessingSettings = field(default_factory=PreprocessingSettings)
    input_paths: tuple[Path, ...] = ()
    """The files that it was read from, which no output may replace."""
    value_type: ValueType = ValueType()
    supplementary_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By sample id, the names of the files that GEO lists. They are not stored with results."""

    def __post_init__(self) -> None:
        # Users can reorder or filter the frames in place, which would mislabel `values`.
        vars(self)["_axes"] = self.probes.index, self.samples.index

    def check_axes(self) -> None:
        probe_ids, sample_ids = vars(self)["_axes"]
        if not (probe_ids.equals(self.probes.index) and sample_ids.equals(self.samples.index)):
            raise InputError(
                "The rows of the Dataset's `samples` or `probes` were reordered or removed, and "
                "no longer match its `values`. Load it again, and use `exclude` or `samples`."
            )

    @property
    def row_name(self) -> RowName:
        """Sequencing has no probes, whether its values are counts, TPM or their logarithms."""
        setting = self.preprocessing.scale
        is_sequencing = self.value_type.is_sequencing and setting in ("auto", "linear")
        is_sequencing |= self.value_type.is_abundance_under(setting)
        is_sequencing |= setting == "counts" or self.description.is_sequencing
        return "gene" if is_sequencing else "probe"

    def __repr__(self) -> str:
        label = f"Dataset {self.description.accession}".strip()
        return f"<{label}: {len(self.probes):,} {self.row_name}s × {len(self.samples):,} samples>"

    def _repr_html_(self) -> str:
        summaries = {
            name: format_list((f"{v} ({n})" for v, n in cells.value_counts().items() if v), 5)
            for name, cells in self.samples.items()
        }
        table = pd.DataFrame({"most frequent values": summaries}).to_html()
        return f"<p><b>{escape(repr(self)[1:-1])}</b> {escape(self.description.title)}</p>{table}"


def list_arrays(samples: pd.DataFrame, sample: str) -> list[str]:
    """Return the deposited columns behind a sample, which may average technical replicates."""
    cell = samples.at[sample, REPLICATES_FIELD] if REPLICATES_FIELD in samples else ""
    return cell.split(" + ") if cell else [sample]


def update_dataset(
    dataset: Dataset, notes: Iterable[Note] = (), file: SourceFile | None = None, **changes: Any
) -> Dataset:
    """A shallow copy with `notes` and `file` appended, and the fields in `changes` replaced."""
    if file:
        files = (*dataset.description.files, file)
        changes["description"] = replace(dataset.description, files=files)
    return replace(dataset, notes=tuple(dict.fromkeys((*dataset.notes, *notes))), **changes)


def replace_symbols(
    dataset: Dataset, probes: pd.DataFrame, note: Note, file: SourceFile | None
) -> Dataset:
    """Set `probes`, and replace the earlier notes on symbols by `note`."""
    notes = tuple(other for other in dataset.notes if other.topic != SYMBOL_TOPIC)
    return update_dataset(replace(dataset, notes=notes), [note], file, probes=probes)


def build_metadata(input_name: str, fields: pd.DataFrame, description: Description) -> Dataset:
    """A Dataset with samples but no probes. `fields` is indexed by sample id."""
    samples = fields.set_axis(create_index(fields.index)).fillna("").astype("str")
    validate_ids(samples.index, "sample id", input_name)
    samples.insert(0, "sample", samples.index)
    probes = pd.DataFrame(columns=["symbol"], index=create_index([], "probe"), dtype="str")
    return Dataset(np.empty((0, len(samples))), probes, samples, description)


def attach_values(
    input_name: str,
    metadata: Dataset,
    values: Floats,
    probe_ids: pd.Index,
    annotation: pd.DataFrame | None = None,
    notes: Iterable[Note] = (),
) -> Dataset:
    """Takes ownership of `values`. The rows of `annotation` are parallel to `probe_ids`."""
    check_not_blank(probe_ids, f"{metadata.row_name} id", input_name)
    infinite_count = finite_count = 0
    for sample in values.T:  # per sample, to avoid a mask as large as the matrix
        is_infinite = sample == np.inf
        sample[is_infinite] = np.nan
        infinite_count += int(is_infinite.sum())
        finite_count += int(np.isfinite(sample).sum())
    if not finite_count:
        raise InputError(f"{input_name} holds no values: its table is empty or entirely missing.")
    if infinite_count:
        text = f"{infinite_count:,} cells of +Inf are treated as missing."
        notes = [*notes, Note("Values", text, warning=True)]
    columns = {} if annotation is None else {name: annotation[name].array for name in annotation}
    blank = {"symbol": "", "gene_id": ""}
    probes = pd.DataFrame(blank | columns, index=create_index(probe_ids, "probe"), dtype="str")
    return update_dataset(metadata, notes, values=values, probes=probes)
