"""The four noise models that the simulations of Jeanmougin et al. 2010 draw from."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.settings.studies import NoiseModelSettings
from degbench.studies.loop import Draw, Metrics, Study, compute_p_values
from degbench.studies.metrics import measure_detection
from degbench.studies.records import Cell


class Assumptions(NamedTuple):
    """The parameters of the models. Variances are multiples of sd²."""

    shift: float
    variance_classes: Sequence[float]
    small_variance: float
    small_share: float

    def build_variances(self, model: str, gene_count: int) -> Floats:
        if model == "M3":
            return np.resize(np.array(self.variance_classes, float), gene_count)
        is_small = np.arange(gene_count) < self.small_share * gene_count
        return np.where(is_small & (model == "M4"), self.small_variance, 1.0)


class NoiseModelStudy[SettingsT: NoiseModelSettings](Study[SettingsT]):
    stream_key, factor_keys = "power_simulation", ("model", "size")
    has_control = True

    @abstractmethod
    def get_assumptions(self, cell: Cell) -> Assumptions: ...

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        assumptions, gene_count = self.get_assumptions(cell), self.settings.genes
        shape, is_uniform = (2, cell["size"], 2 * gene_count), cell["model"] == "M2"
        values = rng.uniform(-(3**0.5), 3**0.5, shape) if is_uniform else rng.standard_normal(shape)
        variances = assumptions.build_variances(cell["model"], gene_count)
        values *= self.settings.sd * np.tile(np.sqrt(variances), 2)
        values[1, :, :gene_count] += assumptions.shift
        spec = self.reseed_spec(ModelSpec.from_groups(*values), rng)
        return Draw(spec, np.arange(shape[2]) < gene_count)

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        p_values = compute_p_values(method, draw.spec)
        metrics = measure_detection(p_values, draw.changed, self.settings.level)
        metrics["adjusted_power"] = metrics.pop("randomised_power")
        return {metric: np.mean(values) for metric, values in metrics.items()}
