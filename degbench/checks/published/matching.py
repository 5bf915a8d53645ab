"""Compare computed values with a published table."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Bools, Floats, Ints
from degbench.methods.method import Scores, compute_f_scores, compute_t_scores
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.moments import compute_moments
from degbench.sources.published.numbers import Intervals
from degbench.sources.published.table import PublishedTable

DIFFERENCE, RATIO_OF_MEANS = "difference of means", "ratio of linear means"
REVERSED, UNSIGNED = "reversed", "unsigned"
NOISE = "relative standard error"
type Values = Mapping[str, Floats]
"""By quantity, where `DIFFERENCE` and `RATIO_OF_MEANS` stand for `change`; and `NOISE`."""


class Reading(NamedTuple):
    """How a published column relates to one of ours."""

    intervals: Intervals
    source: str
    """A key of `Values`."""
    sign: int = 1
    """0 for the magnitude."""
    power: int = 1
    scale: str = ""

    def convert(self, values: Values) -> Floats:
        computed = values[self.source] ** self.power
        return self.sign * computed if self.sign else abs(computed)


class Links(NamedTuple):
    """Each row with each gene that may stand for it, ordered by row. Gene −1 is none."""

    rows: Ints
    genes: Ints

    @staticmethod
    def from_keys(row_keys: Ints, gene_keys: Ints) -> Links:
        order = np.argsort(gene_keys, kind="stable")
        starts, ends = (np.searchsorted(gene_keys[order], row_keys + step) for step in (0, 1))
        is_found = (row_keys >= 0) & (ends > starts)
        rows = np.repeat(np.arange(len(row_keys)), np.where(is_found, ends - starts, 1))
        positions = starts[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)
        return Links(rows, np.append(order, -1)[np.where(is_found[rows], positions, -1)])

    def take_values(self, values: Floats) -> Floats:
        return np.where(self.genes >= 0, values[..., self.genes], np.nan)

    def reduce_rows(self, distances: Floats) -> Floats:
        """Keep each row's lowest distance."""
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return np.minimum.reduceat(distances, starts, axis=-1)


@np.errstate(all="ignore")
def compute_ratio_of_means(spec: ModelSpec, is_logged: Bools | bool) -> Floats:
    """Return its log2, which many papers print beside a test of the logs."""
    is_logged = np.reshape(is_logged, (-1, 1, 1))
    reference, test = (np.where(is_logged, np.exp2(x), x) for x in spec.group_values)
    return np.log2(compute_moments(test).mean / compute_moments(reference).mean)


@np.errstate(all="ignore")
def compute_ordinary_scores(spec: ModelSpec) -> Scores:
    """The unmoderated t or F test of any model."""
    if spec.model.contrast_count == 1:
        fit = spec.contrast_fit
        return compute_t_scores(fit.estimate, fit.unscaled_variance * fit.variance, fit.df)
    joint = spec.model_fit
    return compute_f_scores(joint, joint.explained_squares / joint.variance, joint.df)


def list_readings(table: PublishedTable, quantity: str, values: Values) -> Iterator[Reading]:
    """The likeliest comes first. A statistic's sign is its own: programs differ in their order."""
    if quantity == "change":
        for source in filter(values.__contains__, (DIFFERENCE, RATIO_OF_MEANS)):
            for scale, intervals, is_unsigned in table.readings:
                signs = (1, 0) if is_unsigned else (1, -1)
                yield from (Reading(intervals, source, sign, 1, scale) for sign in signs)
    else:
        forms = [(1, 1), (-1, 1), (1, 2)] if quantity == "statistic" else [(1, 1)]  # F is t²
        yield from (Reading(table.intervals[quantity], quantity, *form) for form in forms)


def score_distances(distances: Floats) -> Floats:
    """The mean log distance: rows that nearly agree lower it, and wrong rows barely raise it."""
    return np.log(distances + 1e-5).mean(axis=-1)


@dataclass(frozen=True)
class Comparison:
    """Each of the mappings is by quantity."""

    readings: dict[str, Reading]
    computed: dict[str, Floats]
    """Per row, as `Reading.convert` gives it."""
    distances: dict[str, Floats]
    noise: Floats
    """Per row, the standard error over the change."""

    @property
    def matches(self) -> Bools:
        return np.all([distances == 0 for distances in self.distances.values()], axis=0)

    @property
    def direction(self) -> str:
        signed = self.readings.get("change") or self.readings.get("statistic")
        return {1: "as configured", 0: UNSIGNED, -1: REVERSED}[signed.sign if signed else 1]

    def select_quantities(self, quantities: Collection[str]) -> Comparison:
        return replace(
            self,
            readings={name: self.readings[name] for name in quantities},
            distances={name: self.distances[name] for name in quantities},
        )


@np.errstate(all="ignore")
def compare_values(table: PublishedTable, links: Links, values: Values) -> Comparison:
    """Take each column's closest reading, and for each row its closest gene."""
    values = {name: links.take_values(array) for name, array in values.items()}
    readings, distances = {}, {}
    for quantity in table.headings:
        options = [
            (
                reading.intervals.select_rows(links.rows).measure_distance(reading.convert(values)),
                reading,
            )
            for reading in list_readings(table, quantity, values)
        ]
        distances[quantity], readings[quantity] = min(
            options, key=lambda option: score_distances(links.reduce_rows(option[0]))
        )
    order = np.lexsort((np.sum(list(distances.values()), axis=0), links.rows))
    best = order[np.diff(links.rows[order], prepend=-1) > 0]
    computed = {quantity: reading.convert(values)[best] for quantity, reading in readings.items()}
    distances = {name: x[best] for name, x in distances.items()}
    return Comparison(readings, computed, distances, values[NOISE][best])
