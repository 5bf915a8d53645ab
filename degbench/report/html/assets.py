"""Embed figures and gene tables in the page, within a size budget.

The gene table uses its own script rather than a grid library: its rows stay compressed until first
use (Grid.js needs over a second to open each table of 55,000), and it enhances a table that is
readable without scripts.
"""

import base64
import gzip
import json
import os
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd

from degbench.report.figure_index import FigureEntry, read_index
from degbench.report.html.formatting import Column, format_columns
from degbench.report.html.parts import Figures

FIGURE_BYTES = 3_000_000
GENE_BYTES = 6_000_000
_MIN_BYTES_PER_GENE = 8


class FigureAsset(NamedTuple):
    entry: FigureEntry
    url: str
    svg_base64: str
    """Empty if the figure is only linked."""


class GeneTable(NamedTuple):
    columns: list[Column]
    row_count: int
    encoded_cells: str


class Assets:
    """The remaining size budget of one page, and URLs relative to that page."""

    def __init__(self, page_path: Path, contrast_count: int) -> None:
        self._directory = page_path.parent
        self._figure_bytes = FIGURE_BYTES
        self._gene_bytes = GENE_BYTES
        self._remaining_tables = contrast_count

    def get_url(self, path: Path) -> str:
        return quote(Path(os.path.relpath(path, self._directory)).as_posix())

    def has_rows(self, path: Path) -> bool:
        if not path.exists():
            return False
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return any(islice(file, 1, None))

    def embed_figures(self, block: Figures, can_embed: bool) -> list[FigureAsset]:
        entries = {entry.name: entry for entry in block.entries or read_index(block.directory)}
        figures = []
        for name in block.names:
            path = block.directory / f"{name}.svg"
            if name in entries and path.exists():
                is_embedded = can_embed and path.stat().st_size * 4 / 3 <= self._figure_bytes
                svg_base64 = base64.b64encode(path.read_bytes()).decode() if is_embedded else ""
                self._figure_bytes -= len(svg_base64)
                figures.append(FigureAsset(entries[name], self.get_url(path), svg_base64))
        return figures

    def embed_genes(self, genes: pd.DataFrame) -> GeneTable:
        """Encode as many leading rows as fit an equal fraction of the remaining budget."""
        max_bytes = self._gene_bytes // max(1, self._remaining_tables)
        row_count = min(len(genes), max_bytes // _MIN_BYTES_PER_GENE)
        columns = format_columns(genes.head(row_count))
        while len(encoded := _encode_cells(columns, row_count)) > max_bytes and row_count:
            row_count = int(0.95 * row_count * max_bytes / len(encoded))
        self._gene_bytes -= len(encoded)
        self._remaining_tables -= 1
        return GeneTable(columns, row_count, encoded)


def _encode_cells(columns: list[Column], row_count: int) -> str:
    text = json.dumps([column.cells[:row_count] for column in columns], separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
