"""Read a sequencing series' supplementary tables, and join those that hold different samples."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.sources.counts.files import COUNT_TOPIC
from degbench.sources.counts.matching import Matches
from degbench.sources.counts.names import rank_file, select_best
from degbench.sources.counts.tables import drop_other_columns, drop_summary_rows
from degbench.sources.dataset import Dataset, update_dataset
from degbench.sources.files import open_bytes
from degbench.sources.geo.count_files import rank_table
from degbench.sources.tables.layout import WorksheetError, open_table
from degbench.sources.tables.matrix import read_matrix
from degbench.sources.value_type.counts import is_mostly_whole


def _select_worksheet(path: Path) -> str | None:
    """The only one that is named like counts."""
    from python_calamine import CalamineWorkbook

    with open_bytes(path) as stream:
        names = CalamineWorkbook.from_filelike(io.BytesIO(stream.read())).sheet_names
    best = select_best(names, rank_file)
    return best[0].strip() if len(best) == 1 and not rank_file(best[0])[1] else None


def _read_worksheet(path: Path, worksheet: str | None) -> Dataset:
    try:
        with open_table(path, worksheet) as table:
            matrix = drop_other_columns(read_matrix(table, None, [], is_sequencing=True))
    except WorksheetError:
        if worksheet or not (worksheet := _select_worksheet(path)):
            raise
        note = Note(COUNT_TOPIC, f"Of {path.name}, the worksheet '{worksheet}' is read.")
        return update_dataset(_read_worksheet(path, worksheet), [note])
    return drop_summary_rows(matrix)


def _read_table(path: Path) -> Dataset:
    try:
        return _read_worksheet(path, None)
    except InputError as error:
        raise InputError(
            f"{error} To correct the file, copy {path}, and give the copy as `source` with a "
            "sample sheet. Or choose another file with `supplementary_file`."
        ) from None


def _refuse_join(paths: list[Path], reason: str) -> InputError:
    return InputError(
        f"`supplementary_file` matches {format_list(path.name for path in paths)}, which cannot "
        f"be joined: {reason}. Choose one of them."
    )


def _drop_other_versions(tables: dict[Path, Dataset]) -> dict[Path, Dataset]:
    """Drop a table, such as one of FPKM, whose columns are all in tables of a better rank."""
    kept = {}
    for path, table in tables.items():
        better = (t for p, t in tables.items() if rank_table(p.name) < rank_table(path.name))
        if not table.samples.index.isin([name for t in better for name in t.samples.index]).all():
            kept[path] = table
    return kept


def read_tables(paths: list[Path]) -> tuple[Dataset, list[Path]]:
    """The tables side by side, and the path of each column."""
    tables = _drop_other_versions({path: _read_table(path) for path in paths})
    first, *others = matrices = list(tables.values())
    origins = [path for path, matrix in tables.items() for _ in matrix.samples.index]
    if not others:
        return first, origins
    samples, ids = pd.concat(matrix.samples for matrix in matrices), first.probes.index
    if len(repeated := samples.index[samples.index.duplicated()]):
        raise _refuse_join(paths, f"more than one has the columns {format_list(repeated, 4)}")
    if len({is_mostly_whole(matrix.values) for matrix in matrices}) > 1:
        raise _refuse_join(paths, "only some hold whole numbers")
    blocks = [first.values]
    for matrix in others:
        if ids.equals(other_ids := matrix.probes.index):
            blocks.append(matrix.values)
        elif ids.is_unique and ids.sort_values().equals(other_ids.sort_values()):
            blocks.append(matrix.values[other_ids.get_indexer(ids)])
        else:
            raise _refuse_join(paths, "they list different genes")
    text = "The samples come from several tables. If those are batches, adjust for them."
    notes = [*(note for matrix in others for note in matrix.notes), Note(COUNT_TOPIC, text, True)]
    return update_dataset(first, notes, samples=samples, values=np.hstack(blocks)), origins


def check_all_matched(paths: list[Path], origins: list[Path], matches: Matches) -> None:
    """A table without any sample may be another version of the same counts."""
    used = {origins[column] for column in matches.values()}
    if unused := [path.name for path in paths if path not in used]:
        raise _refuse_join(paths, f"no column of {unused[0]} matches a sample")
