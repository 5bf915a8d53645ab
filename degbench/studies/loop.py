"""The study loop: draw data with known truth, score it with every method, record the metrics."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from degbench.common.arrays import Bools, Floats
from degbench.common.errors import MethodError
from degbench.common.streams import create_stream
from degbench.methods.method import Method, Scores, declare_method
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.registry import BUILT_IN_METHODS, MethodRegistry, get_method
from degbench.settings.studies import MAX_BATCHES, SIMULATED, StudySettings
from degbench.studies.records import Cell, Records
from degbench.studies.summary import Summary

type Metrics = Mapping[str, Any]


@dataclass(frozen=True)
class Draw:
    """A model and, if known, the mask of the genes that differ."""

    spec: ModelSpec
    changed: Bools = field(default_factory=lambda: np.empty(0, bool))
    doubled: Bools | None = None
    """In a Latin square, the changed genes whose concentration doubles."""
    labels: tuple[str, ...] = ()
    """For a study input: the names of its groups."""
    stream_key: str = ""
    """For a study input with a generated label: the frozen key that replaces that label."""


@declare_method("Random control", "uniform p-values", needs="nothing")
def control(spec: ModelSpec) -> Scores:
    p_values = np.random.default_rng(spec.options.seed).random(spec.summaries.difference.shape)
    return Scores(1 - p_values, tail=lambda: p_values)


def compute_p_values(method: Method, spec: ModelSpec) -> Floats:
    if (p_values := method(spec).p_value) is None:
        raise MethodError("it gives no p-values")
    return p_values[0]


def build_grid(**factors: Iterable[Any]) -> list[Cell]:
    return [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]


@dataclass
class Loop[SettingsT](ABC):
    """A subclass defines the methods, the cells, the draws and the metrics."""

    stream_key: ClassVar[str]
    """Frozen, like `factor_keys` and `level_keys`: they are hashed into the random streams."""
    factor_keys: ClassVar[tuple[str, ...]]
    """One key per factor, in the order of a cell's items."""

    settings: SettingsT
    registry: MethodRegistry
    options: MethodOptions

    @property
    def level_keys(self) -> Mapping[str, str]:
        """The key of each factor level that is a display label. Other levels are their own keys."""
        return {}

    @property
    @abstractmethod
    def methods(self) -> MethodRegistry: ...

    @abstractmethod
    def list_cells(self) -> list[Cell]: ...

    @abstractmethod
    def draw_data(self, cell: Cell, rng: Generator) -> Draw: ...

    @abstractmethod
    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics: ...

    def plan_measurements(self, cell: Cell, draw: Draw) -> Iterator[Callable[[], Metrics]]:
        """Yield one callable per method. Override this if methods can share work."""
        return (partial(self.measure_method, cell, draw, m) for m in self.methods.values())

    def get_replicate_factor(self, cell: Cell) -> int:
        return 1

    def reseed_spec(self, spec: ModelSpec, rng: Generator) -> ModelSpec:
        """Return `spec` with this loop's options and its own seed for label permutations."""
        options = replace(self.options, seed=int(rng.integers(2**63)), permutation_dtype=np.float32)
        return ModelSpec(spec.group_values, spec.model, options, spec.counts)

    def create_rng(self, cell: Cell, replicate: int) -> Generator:
        levels = (self.level_keys.get(str(level), level) for level in cell.values())
        cell_key = repr(sorted(zip(self.factor_keys, levels, strict=True)))
        return create_stream(self.options.seed, self.stream_key, cell_key, replicate)

    def _run_batch(self, cell: Cell, replicates: range, records: Records) -> None:
        measurements = defaultdict(list)
        for replicate in replicates:
            draw = self.draw_data(cell, self.create_rng(cell, replicate))
            for name, measure in zip(self.methods, self.plan_measurements(cell, draw), strict=True):
                try:
                    for metric, value in measure().items():
                        measurements[name, metric].append(value)
                except MethodError as error:
                    records.add_failure(name, str(error))
        for (name, metric), rows in measurements.items():
            values = np.array(rows, float)
            mean = np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)
            records.set_values(cell, name, metric, replicates.start, mean)

    @np.errstate(all="ignore")
    def run_replicates(self, count: int, part_index: int = 0, part_count: int = 1) -> Records:
        """Run one part. Parts take whole batches, so results do not depend on `part_count`."""
        records = Records(min(count, MAX_BATCHES), list(self.methods), self.list_cells())
        records.level = getattr(self.settings, "level", records.level)
        tasks = list(product(range(part_index, records.batches, part_count), records.cells))
        title = f"{self.stream_key} {part_index + 1}/{part_count}"
        for batch, cell in tqdm(tasks, title, leave=False, delay=5, mininterval=5):
            cell_count = count * self.get_replicate_factor(cell)
            self._run_batch(cell, range(batch, cell_count, records.batches), records)
        return records


@dataclass
class Study[SettingsT: StudySettings](Loop[SettingsT]):
    """A configurable loop that also summarises its records."""

    requires_p_values: ClassVar[bool] = True
    has_control: ClassVar[bool] = False

    source: str = SIMULATED
    inputs: Mapping[str, Draw] = field(default_factory=dict)

    @cached_property
    def level_keys(self) -> Mapping[str, str]:
        return {label: draw.stream_key for label, draw in self.inputs.items() if draw.stream_key}

    @cached_property
    def methods(self) -> MethodRegistry:
        plugins = [
            name
            for name, method in self.registry.items()
            if name not in BUILT_IN_METHODS
            and (method.gives_p_values or not self.requires_p_values)
        ]
        methods = [get_method(name, self.registry) for name in self.settings.list_methods(plugins)]
        return {method.name: method for method in methods + [control] * self.has_control}

    def get_replicate_factor(self, cell: Cell) -> int:
        return self.settings.get_replicate_factor(cell)

    @abstractmethod
    def summarize_records(self, records: Records) -> Summary: ...
