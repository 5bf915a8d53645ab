"""The ordered index of a directory's figures. Planning a run imports it: standard library only."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

INDEX_NAME = "figures.json"
CONTRAST_FIGURES = (
    "sample_distributions",
    "sample_normalization",
    "sample_libraries",
    "sample_variance_trend",
    "sample_pca",
    "volcano",
    "p_values",
    "top_genes",
    "heat_map",
    "overlap_matrix",
    "overlap_dendrogram",
    "overlap_pca",
    "overlap_upset",
)


class FigureEntry(NamedTuple):
    name: str
    title: str
    caption: str


def read_index(directory: Path) -> list[FigureEntry]:
    path = directory / INDEX_NAME
    records = json.loads(path.read_bytes()) if path.exists() else []
    return [FigureEntry(**record) for record in records]


def write_index(directory: Path, entries: Iterable[FigureEntry]) -> None:
    records = [entry._asdict() for entry in entries]
    (directory / INDEX_NAME).write_text(json.dumps(records, indent=1), "utf-8")
