"""The conclusions of calibration: verdicts, the recommended method and sample sizes."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from statistics import median_low

import numpy as np
import pandas as pd

from degbench.calibration import tables
from degbench.calibration.loops import ALPHA, RESIDUALS
from degbench.calibration.noise import NoiseShape
from degbench.calibration.output import DEPTH_COLUMNS
from degbench.common.arrays import Floats
from degbench.methods.model.permutations import Permutations
from degbench.methods.registry import MethodRegistry
from degbench.settings.calibration import CalibrationSettings
from degbench.studies.records import Estimate, Records

HOLDS, INFLATED, UNDETERMINED = "holds", "inflated", "undetermined"
CANNOT_REJECT, RANKING_ONLY, NO_RESULT = "cannot reject", "ranking only", "no result"
MAX_FALSE_POSITIVE_RATE, FDR_MARGIN = 1.1 * ALPHA, 1.5
_MIN_POWER, _TIE_MARGIN = 0.05, 0.01


@dataclass
class Advice:
    error_records: Records
    power_records: Records
    settings: CalibrationSettings
    registry: MethodRegistry
    fdr_threshold: float
    main_method: str

    def __post_init__(self) -> None:
        self.shape = NoiseShape(**self.error_records.metadata["shape"])
        self.fold_change = median_low(fold_changes := self.settings.fold_changes)
        self.error_rates = tables.tabulate_error_rates(self.error_records, self.shape)
        self.power = tables.tabulate_power(self.power_records, self.shape, fold_changes)
        self.depth = pd.DataFrame(self.power_records.metadata.get("depths"), columns=DEPTH_COLUMNS)
        self.verdicts = {name: self._judge_method(name) for name in self.error_records.methods}

    def _has_enough_permutations(self) -> bool:
        count, rng = ceil(10 / self.fdr_threshold), np.random.default_rng(0)
        permutations = Permutations.enumerate_or_sample(self.shape.draw_sizes, count, rng)
        return not permutations.enumerated or permutations.observed_fraction <= self.fdr_threshold

    def _judge_method(self, name: str) -> str:
        """To hold, a method must pass under both nulls and give a result in every draw."""
        rows, method = self.error_rates[self.error_rates["method"] == name], self.registry[name]
        bounds = [MAX_FALSE_POSITIVE_RATE, FDR_MARGIN * self.fdr_threshold]
        if rows["top_share"].isna().all():
            return NO_RESULT
        if not method.gives_p_values:
            return RANKING_ONLY
        if method.has_discrete_p_values and not self._has_enough_permutations():
            return CANNOT_REJECT
        if (rows[[f"{tables.RATE}_low", f"{tables.FDR}_low"]] > bounds).any(axis=None):
            return INFLATED
        is_within = (rows[[f"{tables.RATE}_high", f"{tables.FDR}_high"]] <= bounds).all(axis=None)
        return HOLDS if is_within and name not in self.error_records.failures else UNDETERMINED

    def list_methods(self, verdict: str) -> list[str]:
        return [name for name in self.verdicts if self.verdicts[name] == verdict]

    def _collect_power(self, verdict: str) -> dict[str, Floats]:
        """Return the power per batch of the methods with `verdict` that reach `_MIN_POWER`."""
        records, cell = self.error_records, {"null": RESIDUALS}
        names = (name for name in self.list_methods(verdict) if name not in records.failures)
        power = {name: records.get_values(cell, name, "power").mean(axis=1) for name in names}
        return {name: batches for name, batches in power.items() if batches.mean() >= _MIN_POWER}

    @cached_property
    def best_methods(self) -> list[str]:
        """The most powerful method that is not inflated, and those tied with it."""
        power = self._collect_power(HOLDS) or self._collect_power(UNDETERMINED)
        ranked = sorted(power, key=lambda name: -np.nanmean(power[name]))
        gaps = {name: Estimate.from_units(power[ranked[0]] - power[name]) for name in ranked}
        return [name for name, gap in gaps.items() if gap.value <= _TIE_MARGIN or gap.low <= 0]

    @property
    def recommended_method(self) -> str | None:
        best = self.best_methods
        return self.main_method if self.main_method in best else next(iter(best), None)

    @cached_property
    def sample_sizes(self) -> pd.DataFrame:
        target = self.settings.target_power
        return pd.DataFrame(
            dict(zip(tables.CURVE_KEYS, keys, strict=True))
            | tables.estimate_sample_size(curve, target).to_columns("n_per_group")
            for keys, curve in self.power.groupby(tables.CURVE_KEYS, sort=False)
        )
