"""Read an SDRF: one row per path from a source to a data file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from degbench.common.errors import InputError
from degbench.sources.arrayexpress.text import Heading, check_complete, normalize_key, read_rows
from degbench.sources.files import check_limit

ASSAY = "assayname"
RAW_FILE, MATRIX_FILE = "arraydatafile", "derivedarraydatamatrixfile"
PER_ARRAY_FILE = "derivedarraydatafile"
DESIGN, LABEL = "arraydesignref", "label"
_SYNONYMS = {"hybridizationname": ASSAY, "characteristic": "characteristics"}
# These qualify the column to their left.
_QUALIFIERS = {"unit", "termsourceref", "termaccessionnumber", "comment"}
_SEQUENCING_COMMENTS = {"enarun", "enaexperiment", "fastquri", "librarystrategy"}


class DataFile(NamedTuple):
    name: str
    bundle: str = ""
    """The zip file that held it before ArrayExpress moved to BioStudies."""
    protocols: tuple[str, ...] = ()
    """The protocols that lead from the assay to it."""


@dataclass
class Assay:
    """One row, or all rows of one array."""

    cells: dict[Heading, list[str]] = field(default_factory=dict)
    """The non-blank cells under each heading, with their units."""
    files: dict[str, list[DataFile]] = field(default_factory=dict)
    """By the kind of their column."""

    def get_values(self, kind: str) -> list[str]:
        return list(dict.fromkeys(self.cells.get(Heading(kind, ""), [])))

    @property
    def name(self) -> str:
        return self.get_values(ASSAY)[0]

    @property
    def design(self) -> str:
        return next(iter(self.get_values(DESIGN)), "").upper()

    @property
    def is_sequencing(self) -> bool:
        if technology := " ".join(self.get_values("technologytype")):
            return "sequencing" in technology.lower()
        return any(normalize_key(key) in _SEQUENCING_COMMENTS for _, key in self.cells)

    def list_files(self, kind: str) -> list[DataFile]:
        return list({file.name: file for file in self.files.get(kind, [])}.values())


def normalize_kind(kind: str) -> str:
    return _SYNONYMS.get(kind, kind)


def _is_unit(heading: Heading, parent: Heading) -> bool:
    """Old files state the unit of `Characteristics [Age]` as `Characteristics [TimeUnit]`."""
    is_old_unit = heading.kind == parent.kind and heading.qualifier == "TimeUnit"
    return heading.kind == "unit" or is_old_unit


def _parse_row(headings: list[Heading], cells: list[str]) -> Assay:
    assay, parent, parent_cell = Assay(), Heading("", ""), ""
    protocols: list[str] = []
    for heading, cell in zip(headings, cells, strict=False):
        if _is_unit(heading, parent):
            if cell and parent_cell[-1:].isdigit():
                assay.cells[parent][-1] += f" {cell}"
            continue
        if heading.kind not in _QUALIFIERS:
            parent, parent_cell = heading, cell
        if not cell:
            continue
        assay.cells.setdefault(heading, []).append(cell)
        if heading.kind == "protocolref" and assay.get_values(ASSAY):
            protocols.append(cell)
        elif heading.kind in (RAW_FILE, MATRIX_FILE, PER_ARRAY_FILE):
            assay.files.setdefault(heading.kind, []).append(DataFile(cell, "", tuple(protocols)))
        elif cell.lower().endswith(".zip") and parent_cell and parent.kind in assay.files:
            files = assay.files[parent.kind]
            files[-1] = files[-1]._replace(bundle=unquote(cell.rpartition("/")[2]))
    for kind in ("scanname", RAW_FILE):  # an array without a name must not vanish
        if not assay.get_values(ASSAY) and (names := assay.get_values(kind)):
            assay.cells[Heading(ASSAY, "")] = names[:1]
    return assay


def read_sdrf(path: Path) -> list[Assay]:
    """The rows that reach an assay."""
    rows = read_rows(path)
    parsed = map(Heading.parse, next(rows, []))
    headings = [Heading(normalize_kind(kind), qualifier) for kind, qualifier in parsed]
    check_complete(path)
    assays = []
    for cells in rows:
        if any(cells[len(headings) :]):
            raise InputError(
                f"{path.name}: the row that starts '{cells[0][:40]}' is longer than the header."
            )
        if (assay := _parse_row(headings, cells)).get_values(ASSAY):
            assays.append(assay)
            check_limit(path.name, len(assays) // 10, "samples")  # an assay may have several rows
    if not assays:
        raise InputError(f"{path.name} has no row with an Assay Name or Hybridization Name.")
    return assays


def merge_rows(rows: Iterable[Assay]) -> list[Assay]:
    """Channels, pooled sources and further files each add a row to one assay."""
    assays: dict[tuple[str, str], Assay] = {}
    for row in rows:
        assay = assays.setdefault((row.name, row.design), Assay())
        for heading, cells in row.cells.items():
            assay.cells.setdefault(heading, []).extend(cells)
        for kind, files in row.files.items():
            assay.files.setdefault(kind, []).extend(files)
    return list(assays.values())
