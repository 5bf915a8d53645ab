"""A study's metrics per cell, method and batch, and interval estimates from them."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from degbench.common.arrays import Floats

FORMAT_VERSION = 1
type Cell = Mapping[str, Any]
"""One combination of a study's factor levels, such as a model and a sample size."""


class NotMeasuredError(LookupError):
    """The configuration omits this method or cell."""


class Estimate(NamedTuple):
    """A mean with its 95% confidence interval."""

    value: Any
    low: Any
    high: Any

    @classmethod
    @np.errstate(all="ignore")
    def from_units(cls, units: Floats) -> Self:
        """`units` are independent along axis 0. A study of one unit has no sampling error."""
        count = np.sum(~np.isnan(units), axis=0)
        mean = np.nansum(units, axis=0) / count
        variance = np.nansum((units - mean) ** 2, axis=0) / (count - 1)
        margin = stdtrit(count - 1, 0.975) * np.sqrt(variance / count)
        margin = np.where(count > 1, margin, np.inf if len(units) > 1 else 0)
        return cls(mean, mean - margin, mean + margin)

    @classmethod
    def from_gene_outcomes(cls, outcomes: Floats) -> Self:
        """If all `outcomes` are equal, the rule of three gives the margin."""
        value, low, high = cls.from_units(outcomes)
        margin = 0 if low < high else min(1, 3 / len(outcomes))
        return cls(value, low - margin, high + margin)

    def to_columns(self, name: str) -> dict[str, Any]:
        return dict(zip(list_interval_columns(name), self, strict=True))


def list_interval_columns(*names: str) -> list[str]:
    return [name + suffix for name in names for suffix in ("", "_low", "_high")]


def _encode_key(cell: Cell, method: str, metric: str) -> str:
    return json.dumps([dict(cell), method, metric], sort_keys=True)


@dataclass
class Records:
    batches: int = 0
    methods: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    """Each source's accession, or an empty string."""
    level: float = 0.05
    """The significance level of the study's tests."""
    failures: dict[str, str] = field(default_factory=dict)
    """The error message of each method that failed in any replicate."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """JSON values that summarising needs besides the metrics."""
    group_sizes: dict[str, list[list[int]]] = field(default_factory=dict)
    """For each source, the group sizes of each of its inputs."""
    authors: dict[str, str] = field(default_factory=dict)
    """Each source's `expected_author`, which its record has confirmed."""
    omissions: dict[str, list[str]] = field(default_factory=dict)
    """For each source, why some of its inputs were left out."""
    _values: dict[str, Floats] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self._values

    def set_values(self, cell: Cell, method: str, metric: str, batch: int, values: Floats) -> None:
        if (key := _encode_key(cell, method, metric)) not in self._values:
            self._values[key] = np.full((self.batches, *np.shape(values)), np.nan)
        self._values[key][batch] = values

    def has_values(self, cell: Cell, method: str, metric: str) -> bool:
        return _encode_key(cell, method, metric) in self._values

    def get_values(self, cell: Cell, method: str, metric: str) -> Floats:
        """Axis 0 is the batch. Values are NaN where `method` gave no result."""
        if method not in self.methods or cell not in self.cells:
            raise NotMeasuredError(method if method not in self.methods else str(dict(cell)))
        return self._values.get(_encode_key(cell, method, metric), np.full(self.batches, np.nan))

    def subtract_values(self, cell: Cell, first: str, second: str, metric: str) -> Floats:
        return self.get_values(cell, first, metric) - self.get_values(cell, second, metric)

    def estimate_mean(self, cell: Cell, method: str, metric: str) -> Estimate:
        return Estimate.from_units(self.get_values(cell, method, metric))

    def tabulate_estimates(self, *metrics: str) -> pd.DataFrame:
        """Return a row per cell and method, with each metric's mean and interval."""
        pairs = list(product(self.cells, self.methods))
        table = pd.DataFrame({**cell, "method": method} for cell, method in pairs)
        for metric in metrics:
            table[list_interval_columns(metric)] = [self.estimate_mean(*p, metric) for p in pairs]
        return table

    def select_cells(self, **levels: Any) -> list[Cell]:
        return [cell for cell in self.cells if levels.items() <= cell.items()]

    def select_sources(self, sources: Collection[str]) -> Self:
        cells = [cell for cell in self.cells if cell["source"] in sources]
        return replace(self, cells=cells, origins={name: self.origins[name] for name in sources})

    def rename_cells(self, pairs: Sequence[tuple[Cell, Cell]]) -> Self:
        """Return only the cells of `pairs`, each as (stored cell, new cell)."""
        values: dict[str, Floats] = {}
        for key, array in self._values.items():
            cell, method, metric = json.loads(key)
            values |= {_encode_key(new, method, metric): array for old, new in pairs if old == cell}
        return replace(self, cells=[new for _, new in pairs], _values=values)

    def list_measured(self, metric: str) -> list[tuple[Cell, str]]:
        """Return the (cell, method) pairs that have values of `metric`."""
        pairs = product(self.cells, self.methods)
        return [(cell, method) for cell, method in pairs if self.has_values(cell, method, metric)]

    def add_failure(self, method: str, reason: str) -> None:
        # The minimum is kept, because the first would depend on the division into jobs.
        self.failures[method] = min(self.failures.get(method, reason), reason)

    def describe_failures(self) -> list[str]:
        return [
            f"{method} gave no result in some or all draws, which its means leave out: {reason}"
            for method, reason in sorted(self.failures.items())
        ] + [f"{source}: {text}" for source, texts in self.omissions.items() for text in texts]

    def save(self, path: Path) -> None:
        header = {**vars(self), "_values": list(self._values), "format": FORMAT_VERSION}
        np.savez_compressed(path, *self._values.values(), header=json.dumps(header))

    @classmethod
    def load(cls, paths: Iterable[Path]) -> Self:
        """Merge the files of a study's jobs, which measured different batches or sources."""
        merged = cls()
        for path in paths:
            with np.load(path) as archive:
                header = json.loads(archive["header"].item())
                if header.pop("format") != FORMAT_VERSION:
                    raise ValueError(f"{path} is not in format {FORMAT_VERSION}")
                for index, key in enumerate(header.pop("_values")):
                    values = archive[f"arr_{index}"]
                    merged._values[key] = np.fmax(merged._values.get(key, values), values)
            part = cls(**header)
            merged.batches, merged.methods, merged.level = part.batches, part.methods, part.level
            merged.cells += [cell for cell in part.cells if cell not in merged.cells]
            merged.origins |= part.origins
            merged.group_sizes |= part.group_sizes
            merged.authors |= part.authors
            merged.omissions |= part.omissions
            merged.metadata |= part.metadata
            for method, reason in part.failures.items():
                merged.add_failure(method, reason)
        return merged
