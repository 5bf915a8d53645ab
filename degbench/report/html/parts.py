"""The inputs of `write_report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from degbench.report.figure_index import FigureEntry
from degbench.studies.summary import Outline


@dataclass(frozen=True)
class Table:
    """A frame, rendered without its index. Cells of a `verdict` column become badges."""

    frame: pd.DataFrame
    caption: str
    is_collapsed: bool = False


@dataclass(frozen=True)
class Figures:
    """Those of `names` that the index of `directory` lists. Wide figures take a row each."""

    directory: Path
    names: Sequence[str]
    is_wide: bool = False
    entries: Sequence[FigureEntry] = ()
    """They take the place of that index."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[str | Table | Figures]
    note: str = ""
    headline: str = ""
    """Shown at the top of the page."""


@dataclass(frozen=True)
class ContrastPart:
    """`results` and `figures` are the directories of saved `ContrastTables` and of their charts."""

    results: Path
    figures: Path | None
    sections: Sequence[Section] = ()
    recommendation: str = ""
    checks: Sequence[Outline] = ()
