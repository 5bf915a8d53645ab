"""The draws and metrics of calibration: known fold changes, added to a contrast's noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from degbench.calibration.noise import NoiseModel, NullData
from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods.method import Method
from degbench.methods.model.planting import build_planted_spec, plant_changes
from degbench.methods.numerics.multiplicity import find_discoveries
from degbench.methods.registry import MethodRegistry
from degbench.settings.calibration import CalibrationSettings
from degbench.studies.loop import Draw, Loop, Metrics, build_grid, compute_p_values
from degbench.studies.metrics import count_changed_in_top
from degbench.studies.records import Cell

ALPHA = 0.05
DEPTHS = (1, 0.5, 0.25, 0.1)
RANDOM, TOP_LIKE = "random genes", "genes as variable as the top-ranked"
SPLIT, RESIDUALS = "split of one group", "each group's residuals"


@dataclass(frozen=True)
class _PlantedDraw(Draw):
    control_variate: float = 0
    """The null genes' mean squared z, minus 1. Its expectation is zero."""


@dataclass
class _CalibrationLoop(Loop[CalibrationSettings]):
    """The first `planted_count` genes of each draw take the fold changes cyclically."""

    noise: NoiseModel
    fdr_threshold: float
    chosen_method: str | None

    def __post_init__(self) -> None:
        self.gene_count = min(self.settings.genes, self.noise.shape.usable_gene_count)
        count = round(self.gene_count * self.settings.planted_share)
        self.planted_count = max(len(self.settings.fold_changes), count)

    @cached_property
    def methods(self) -> MethodRegistry:
        return {name: method for name, method in self.registry.items() if self._is_eligible(method)}

    def _is_eligible(self, method: Method) -> bool:
        """The chosen method runs even if it is optional, or ignores the covariates."""
        spec = self.noise.spec
        is_usual = method.runs_by_default and not method.ignores_covariates(spec)
        is_selected = is_usual or method.name == self.chosen_method
        return method.supports_model(spec) and is_selected and not method.is_expensive

    def _plant_changes(self, null: NullData, rng: Generator, depth: float = 1) -> Draw:
        count, span = self.planted_count, self.noise.shape.slope_span or 1
        changes, counts = np.zeros_like(null.values), self.noise.spec.counts
        plant_changes(changes, null.model, self.settings.fold_changes, count, rng, span)
        spec = build_planted_spec(
            null.values, changes, null.model, self.options, rng, counts, null.rows, depth
        )
        return Draw(self.reseed_spec(spec, rng), np.arange(self.gene_count) < count)

    def _measure_calls(self, p_values: Floats) -> Metrics:
        if np.isnan(p_values).all():
            raise MethodError("it gives no p-values on these data")
        called = find_discoveries(p_values, self.fdr_threshold)
        step = len(self.settings.fold_changes)
        return {
            "power": [called[start : self.planted_count : step].mean() for start in range(step)],
            "realized_fdr": called[self.planted_count :].sum() / max(int(called.sum()), 1),
        }


class ErrorRateLoop(_CalibrationLoop):
    stream_key, factor_keys = "calibration errors", ("null",)
    level_keys = {SPLIT: "split of one group", RESIDUALS: "each group's residuals"}

    def list_cells(self) -> list[Cell]:
        return build_grid(null=[RESIDUALS, SPLIT] if self.noise.shape.split_sizes else [RESIDUALS])

    def draw_data(self, cell: Cell, rng: Generator) -> Draw:
        genes = self.noise.sample_genes(self.gene_count, rng)
        if cell["null"] == SPLIT:
            null = self.noise.split_larger_group(genes, rng)
        else:
            null = self.noise.sample_null_data(genes, genes, self.noise.shape.draw_sizes, rng)
        draw = self._plant_changes(null, rng)
        spec, weights = draw.spec, draw.spec.components[0].weights
        # Thinning and TMM change the variances, so that counts have no control variate.
        if spec.counts or spec.model.contrast_count > 1 or weights.shape != null.variances.shape:
            return _PlantedDraw(spec, draw.changed)
        squared_z = spec.contrast_fit.estimate[0] ** 2 / (weights * null.variances).sum(axis=0)
        excess = np.nanmean(squared_z[self.planted_count :]) - 1
        return _PlantedDraw(spec, draw.changed, control_variate=excess)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        assert isinstance(draw, _PlantedDraw)
        scores, count = method(draw.spec), self.planted_count
        ranking = scores.signed[0] if scores.p_value is None else 1 / scores.p_value[0]
        top_share = count_changed_in_top(ranking, draw.changed, np.array([count]))[0] / count
        if scores.p_value is None:
            return {"top_share": top_share}
        null = scores.p_value[0, count:]
        rate = np.sum(null < ALPHA) / np.sum(~np.isnan(null))
        metrics = {"false_positive_rate": rate, "excess": draw.control_variate}
        return {"top_share": top_share, **metrics, **self._measure_calls(scores.p_value[0])}


class PowerCurveLoop(_CalibrationLoop):
    stream_key = "calibration power"
    factor_keys: ClassVar[tuple[str, ...]] = ("genes", "sizes")
    level_keys = {RANDOM: "random genes", TOP_LIKE: "genes as variable as the top-ranked"}

    def _is_eligible(self, method: Method) -> bool:
        return method.gives_p_values and super()._is_eligible(method)

    def list_cells(self) -> list[Cell]:
        own = self.noise.shape.draw_sizes
        sizes = {
            own,
            *(
                (size,) * len(own)
                for size in self.settings.sizes
                if size >= self.noise.designs.min_size
            ),
        }
        return build_grid(genes=[RANDOM, TOP_LIKE], sizes=map(list, sorted(sizes)))

    def draw_data(self, cell: Cell, rng: Generator) -> Draw:
        genes = self.noise.sample_genes(self.gene_count, rng)
        templates = genes.copy()
        if cell["genes"] == TOP_LIKE:
            templates[: self.planted_count] = rng.choice(self.noise.top_genes, self.planted_count)
        null = self.noise.sample_null_data(genes, templates, cell["sizes"], rng)
        return self._plant_changes(null, rng)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        if draw.spec.model.has_covariates:  # so few samples may not separate them from the change
            fit = draw.spec.model_fit
            if not (fit.is_estimable & (fit.df > 0)).any():
                return {"power": np.zeros(len(self.settings.fold_changes))}
        return {"power": self._measure_calls(compute_p_values(method, draw.spec))["power"]}


class DepthLoop(PowerCurveLoop):
    """Power at the contrast's own size, with a fraction of its reads."""

    stream_key, factor_keys = "calibration depth", ("depth",)

    def list_cells(self) -> list[Cell]:
        return build_grid(depth=DEPTHS)

    def create_rng(self, cell: Cell, replicate: int) -> Generator:
        """All depths thin the same draws, so that their differences are precise."""
        return super().create_rng({"depth": 1}, replicate)

    def draw_data(self, cell: Cell, rng: Generator) -> Draw:
        genes = self.noise.sample_genes(self.gene_count, rng)
        null = self.noise.sample_null_data(genes, genes, self.noise.shape.draw_sizes, rng)
        return self._plant_changes(null, rng, cell["depth"])
