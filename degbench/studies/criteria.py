"""A claim is checked in parts. Each part bounds a quantity, whose interval gives the verdict."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from degbench.studies.records import Cell, Estimate, Records, list_interval_columns

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
DIFFERS, INCONCLUSIVE, NOT_RUN = "differs", "inconclusive", "not run"
WORST_FIRST = (NOT_REPRODUCED, DIFFERS, INCONCLUSIVE, REPRODUCED)
MARGIN = 0.02
EQUIVALENT = (-MARGIN, MARGIN)
"""The differences that count as equivalence."""
type Bounds = tuple[float, float]
HOLDS_LEVEL = (0.9, 1.1)
"""The false-positive rates that hold a significance level, as multiples of it."""
CONSERVATIVE, INFLATED = (-np.inf, HOLDS_LEVEL[0]), (HOLDS_LEVEL[1], np.inf)


class Part(NamedTuple):
    text: str
    estimate: Estimate
    above: float = -np.inf
    below: float = np.inf
    is_decisive: bool = True
    """If false, the part is shown for comparison only."""

    @classmethod
    def from_value(cls, text: str, value: float, above: float, below: float = np.inf) -> Self:
        """For a quantity without Monte Carlo error."""
        return cls(text, Estimate(*[float(value)] * 3), above, below)

    @classmethod
    def from_rate(cls, text: str, rate: Estimate, level: float, bounds: Bounds) -> Self:
        """The one criterion for a false-positive rate. `bounds` are multiples of `level`."""
        return cls(text, rate, bounds[0] * level, bounds[1] * level)

    @property
    def verdict(self) -> str:
        """`Basis.qualify_verdict` decides whether `DIFFERS` becomes `NOT_REPRODUCED`."""
        _, low, high = self.estimate
        if np.isnan(low):
            return NOT_RUN
        if self.above < low and high < self.below:
            return REPRODUCED
        return DIFFERS if high <= self.above or low >= self.below else INCONCLUSIVE

    @property
    def requirement(self) -> str:
        bounds = (("above", self.above), ("below", self.below))
        return " and ".join(f"{word} {bound:g}" for word, bound in bounds if np.isfinite(bound))


type Parts = Iterable[Part]


class Claim(NamedTuple):
    id: str
    statement: str
    published: str
    criterion: str
    figure: str
    """The path of the evidence, relative to results/studies."""
    checks: dict[str, Callable[[Records], Parts]]
    """The check that each study contributes."""


def find_worst_verdict(verdicts: Collection[str]) -> str:
    return next((verdict for verdict in WORST_FIRST if verdict in verdicts), NOT_RUN)


def judge_rates(table: pd.DataFrame, bounds: Bounds) -> pd.Series:
    """Return each row's verdict on whether `false_positive_rate` is within `bounds` × `level`."""
    rows = table[["level", *list_interval_columns("false_positive_rate")]].to_numpy()
    parts = (Part.from_rate("", Estimate(*rate), level, bounds) for level, *rate in rows)
    return pd.Series([part.verdict for part in parts], table.index)


def format_cell(cell: Cell) -> str:
    return ", ".join(
        f"{key} {value}" if isinstance(value, int) else value for key, value in cell.items()
    )
