"""Read a GMT file. Each line is a set's name, a description, and its genes."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from degbench.common.errors import InputError
from degbench.sources.archives import get_archive_kind, iterate_archive, translate_errors
from degbench.sources.files import LIMITS, check_limit
from degbench.sources.tables.layout import open_lines

_SIZE_UNIT = "bytes of gene sets"
_WEIGHT = re.compile(r",[01]\.\d+\b")  # Enrichr's libraries write GENE,1.0
_HEADING = re.compile(r"(member|gene|symbol)s?[ _]?(symbols?|ids?|1)?", re.IGNORECASE)
_LAYOUT = "Each line of a GMT file is a set's name, a description and its genes, separated by tabs."


class GeneSet(NamedTuple):
    name: str
    description: str
    members: list[str]


@contextmanager
def _unpack_file(path: Path) -> Iterator[Path]:
    """Reactome's file comes in a zip archive. A workbook is one too, but holds no GMT file."""
    with TemporaryDirectory() as directory:
        files: list[Path] = []
        with translate_errors(path):
            for name, stream in iterate_archive(path) if get_archive_kind(path) else ():
                if re.fullmatch(r"(?i)[^.].*\.gmt", Path(name).name):
                    if files:
                        raise InputError(f"{path.name} holds several GMT files. Unpack it.")
                    files.append(Path(directory, path.name))
                    files[0].write_bytes(stream.read(LIMITS[_SIZE_UNIT] + 1))
        yield files[0] if files else path


def _read_lines(path: Path) -> list[str]:
    kept, size = [], 0
    with _unpack_file(path) as file, open_lines(file) as lines:
        for line in lines:
            check_limit(path.name, size := size + len(line), _SIZE_UNIT)
            if line.strip('\t;," \r\n') and not line.startswith(("# ", "##")):
                kept.append(line.rstrip("\r\n"))
    return kept


def _split_line(line: str, delimiter: str) -> list[str]:
    """A quote that is not closed is part of a description."""
    if line.count('"') % 2:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter))


def _parse_set(cells: list[str]) -> GeneSet:
    genes = "\t".join(cells[2:])
    if "," in genes or ";" in genes:
        genes = _WEIGHT.sub("", genes).replace(",", "\t").replace(";", "\t")
    members = list(dict.fromkeys(filter(None, map(str.strip, genes.split("\t")))))
    if (description := "".join(cells[1:2]).strip()).startswith("R-HSA-"):
        # Reactome lists pathogens' genes too, and HIV's tat must not match the human TAT.
        members = [gene for gene in members if not gene[0].islower()] or members
    return GeneSet(cells[0].strip(), description, members)


def read_gmt(path: Path) -> list[GeneSet]:
    lines = _read_lines(path)
    # A description may hold any of these, so take the first that gives most lines three cells.
    for delimiter in "\t;, ":
        if 2 * sum(line.count(delimiter) >= 2 for line in lines) >= len(lines):
            break
    try:
        rows = [_split_line(line, delimiter) for line in lines]
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be split into cells ({error}).") from None
    sets = list(map(_parse_set, rows))
    while sets and all(map(_HEADING.fullmatch, sets[0].members[:1])) and not sets[0].members[1:]:
        del sets[0]  # a title or a header
    if 2 * sum(bool(item.members) for item in sets) <= len(sets) // 2:
        raise InputError(f"{path.name} holds no gene sets. {_LAYOUT}")
    if len(rows) > 2 and all(re.fullmatch(r"(?i)na|https?:.*", cell) for cell in rows[1]):
        raise InputError(f"{path.name} has a set in each column (GMX). Transpose it. {_LAYOUT}")
    if 2 * len({item.name for item in sets}) <= len(sets):
        raise InputError(f"{path.name} repeats the sets' names, as in a row per gene. {_LAYOUT}")
    if unnamed := [item for item in sets if not item.name]:
        start = " ".join([unnamed[0].description, *unnamed[0].members])[:40].strip()
        raise InputError(f"{path.name}: the set that starts '{start}' has no name. {_LAYOUT}")
    return sets
