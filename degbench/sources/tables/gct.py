"""Read GenePattern's GCT format, versions 1.2 and 1.3."""

from itertools import islice
from pathlib import Path

import pandas as pd

from degbench.common.errors import InputError
from degbench.sources.annotation.columns import list_annotation_columns, parse_annotation
from degbench.sources.dataset import Dataset, Description, attach_values, build_metadata
from degbench.sources.files import check_limit, open_bytes
from degbench.sources.geo.metadata import get_field_name
from degbench.sources.tables.layout import decode_lines
from degbench.sources.tables.values import RowParser

_MISSING_FIELD = {"na", "-666"}


def _split_cells(line: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.rstrip().split("\t")]


def read_gct(path: Path) -> Dataset:
    name = path.name
    with open_bytes(path) as stream:
        lines = filter(str.strip, decode_lines(stream, path))
        version, sizes, header = next(lines), next(lines, "").split(), _split_cells(next(lines, ""))
        sizes += ["1", "0"] if "1.2" in version else []
        if len(sizes) != 4 or not all(size.isdecimal() and len(size) < 10 for size in sizes):
            raise InputError(
                f"{name}: the second line of a GCT file must give its sizes, with tabs."
            )
        row_count, sample_count, annotation_count, field_count = map(int, sizes)
        check_limit(name, row_count, "probes")
        if len(header) != (start := 1 + annotation_count) + sample_count:
            raise InputError(
                f"{name} declares {sample_count:,} samples, but its GCT header has "
                f"{len(header) - start:,}. Correct its second line."
            )
        fields = {}
        for label, *cells in map(_split_cells, islice(lines, field_count)):
            padded = (cells[annotation_count:] + [""] * sample_count)[:sample_count]
            fields[get_field_name(label)] = ["" if c in _MISSING_FIELD else c for c in padded]
        # GCT 1.2 has one column on the probes, which often holds symbols.
        names = ["identifier" if n.lower() == "description" else n for n in header[:start]]
        columns = list_annotation_columns(names, range(1, start))
        parser = RowParser(name, header, [0, *columns], range(start, len(header)), quoted=True)
        (probe_ids, *texts), values = parser.parse_rows(lines)
    if len(probe_ids) != row_count:
        raise InputError(
            f"{name} declares {row_count:,} rows in its GCT header, but holds {len(probe_ids):,}. "
            "It is truncated, or its second line needs correcting."
        )
    metadata = build_metadata(name, pd.DataFrame(fields or None, header[start:]), Description())
    annotation = parse_annotation(probe_ids, [names[i] for i in columns], texts)
    return attach_values(name, metadata, values, probe_ids, annotation)
