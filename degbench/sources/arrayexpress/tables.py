"""Read one file of processed data: a matrix, or the table of one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, format_list
from degbench.sources.arrayexpress.quantities import select_quantity
from degbench.sources.arrayexpress.sdrf import ASSAY, RAW_FILE, Assay, normalize_kind
from degbench.sources.arrayexpress.text import check_complete, normalize_key
from degbench.sources.formats import validate_download
from degbench.sources.ids import PROBE_COLUMN, create_index, find_column, match_sample_ids
from degbench.sources.tables.layout import Table, open_table

_ID_PREFIX = r"^[^ ]*?:(?:Composite(?:Sequence|Element)|Reporter):(?:A-[A-Z]{4}-\d+\.|[^:]+:)?"
_ELEMENT_COLUMN = r"(reporter|compositeelement|compositesequence)(ref|name|identifier)"
# The SDRF's columns whose cells may head the columns of a matrix.
_NAME_KINDS = (
    *(ASSAY, "scanname", "normalizationname", RAW_FILE),
    *("labeledextractname", "extractname", "samplename", "sourcename"),
)

type _Pairs = dict[str, set[tuple[str, str]]]
"""For each kind of name, the assays that have a column, each with its heading."""


class Block(NamedTuple):
    """The values of the assays that share a file."""

    assay_names: list[str]
    probe_ids: pd.Index
    values: Floats
    quantity: str
    unlisted_columns: list[str]
    """The matrix's arrays that the SDRF lacks."""


def validate_table(path: Path) -> None:
    validate_download(path)
    check_complete(path)


def _is_number(cell: str) -> bool:
    return bool(pd.notna(pd.to_numeric(cell.replace(",", "."), errors="coerce")))


@dataclass
class _HeaderFinder:
    quantities: list[str] | None = None
    """The second header row of a MAGE-TAB matrix."""

    def __call__(self, rows: list[list[str]], name: str) -> tuple[list[str], int]:
        # Titles have one cell, and GEO describes columns in lines that start with #.
        tabular = [i for i, row in enumerate(rows) if any(row[1:]) and row[0][:1] != "#"]
        if len(tabular) < 2:
            raise InputError(f"{name} holds no table of probes and values.")
        header, second = rows[tabular[0]], rows[tabular[1]]
        if find_column(second, _ELEMENT_COLUMN) is not None or (
            normalize_key(header[0]).endswith("ref")
            and all(second[1:])
            and len(set(header)) < len(header)
            and not any(map(_is_number, second[1:]))
        ):
            self.quantities = second
            return header, tabular[1] + 1
        # R omits the heading of the ids.
        return [""] * (len(second) == len(header) + 1 and bool(second[-1])) + header, tabular[0] + 1


def _pair_headings(table: Table, assays: Sequence[Assay], all_assays: Sequence[Assay]) -> _Pairs:
    """Names match in any case or as R rewrites them, unless the heading is another array's name."""
    headings, matches = create_index(dict.fromkeys(table.header)), {}
    for kind in _NAME_KINDS:
        exact_names = {name for assay in all_assays for name in assay.get_values(kind)}
        pairs = [(assay.name, name) for assay in assays for name in assay.get_values(kind)]
        indices = match_sample_ids(create_index([name for _, name in pairs]), headings)
        matches[kind] = {
            (assay_name, headings[i])
            for (assay_name, name), i in zip(pairs, indices, strict=True)
            if i >= 0 and (headings[i] == name or headings[i] not in exact_names)
        }
    return matches


def _match_columns(
    table: Table, assays: Sequence[Assay], matches: _Pairs, id_column: int
) -> dict[str, str]:
    """The heading of each assay. `Scan REF` above the ids refers to the SDRF's `Scan Name`."""
    kind = normalize_kind(normalize_key(table.header[id_column]).removesuffix("ref") + "name")
    if not matches.get(kind):
        kind = max(matches, key=lambda key: len(matches[key]))
        best = matches[kind]
        if any(len(pairs) == len(best) and pairs != best for pairs in matches.values()):
            raise InputError(
                f"The columns of {table.name} match several columns of the SDRF, in different "
                "rows. Give the file as a matrix, with a sample sheet."
            )
    pairs = pd.DataFrame(sorted(matches[kind]), columns=["assay", "heading"])
    is_repeated = pairs["assay"].duplicated(keep=False) | pairs["heading"].duplicated(keep=False)
    if is_repeated.any():
        raise InputError(
            f"The columns of {table.name} do not correspond one to one to the arrays "
            f"{format_list(pairs['assay'][is_repeated].unique())}. Leave those out with `exclude`."
        )
    by_assay = dict(pairs.itertuples(index=False))
    if missing := [assay.name for assay in assays if assay.name not in by_assay]:
        advice = "Leave them out with `exclude`, or set" if by_assay else "Set"
        raise InputError(
            f"{table.name} has no column for the SDRF's arrays {format_list(missing)}. Its columns "
            f"are {format_list(dict.fromkeys(table.header[1:]), 6)}. {advice} `use_raw_data: true` "
            "if there are CEL files."
        )
    return by_assay


def read_block(
    path: Path,
    assays: Sequence[Assay],
    all_assays: Sequence[Assay],
    is_shared: bool,
    requested_quantity: str | None,
    is_from_geo: bool,
) -> Block:
    """Read the values of `assays`. With `is_shared`, the SDRF lists the file for several arrays."""
    with open_table(path, None, finder := _HeaderFinder()) as table:
        header, unlisted = table.header, []
        labels = (finder.quantities or header) + [""] * len(header)
        id_column = (labels[0] and find_column(labels, _ELEMENT_COLUMN, PROBE_COLUMN)) or 0
        candidates = [i for i in range(len(header)) if i != id_column]
        has_array_name = not {assay.name for assay in all_assays}.isdisjoint(header)
        if finder.quantities or is_shared or has_array_name:
            pairs = _pair_headings(table, all_assays, all_assays).values()
            listed = {heading for kind_pairs in pairs for _, heading in kind_pairs}
            matches = _pair_headings(table, assays, all_assays)
            headings = _match_columns(table, assays, matches, id_column)
            quantities = labels if finder.quantities else [""] * len(header)
            assay_headings = [headings[assay.name] for assay in assays]
            array_names = dict.fromkeys(header[i] for i in candidates if table.is_numeric(i))
            unlisted = [name for name in array_names if name and name not in listed]
        else:
            quantities, assay_headings, header = header, [""], [""] * len(header)
        indices = {
            heading: [i for i in candidates if header[i] == heading] for heading in assay_headings
        }
        numeric = (
            quantities[i]
            for heading in assay_headings
            for i in indices[heading]
            if table.is_numeric(i) and (quantities[i] or heading)
        )
        quantity = select_quantity(table.name, numeric, requested_quantity, is_from_geo)
        columns = [
            [i for i in indices[heading] if quantities[i] == quantity] for heading in assay_headings
        ]
        if invalid := [a.name for a, found in zip(assays, columns, strict=True) if len(found) != 1]:
            raise InputError(
                f"{table.name} has no single column of {quantity or 'values'} for "
                f"{format_list(invalid)}. Set `quantity`, or leave them out with `exclude`."
            )
        (ids,), values = table.read_columns([id_column], [found[0] for found in columns])
    ids = ids.str.replace(_ID_PREFIX, "", regex=True)
    # One matrix may hold the probes of several designs, each without values on the others.
    if finder.quantities and (is_empty := np.isnan(values).all(axis=1)).any():
        ids, values = ids[~is_empty], values[~is_empty]
    return Block([assay.name for assay in assays], ids, values, quantity, unlisted)
