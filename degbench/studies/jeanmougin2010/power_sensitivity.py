"""The power simulation over a grid of the values that it has to assume."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from degbench.settings.studies import PowerSensitivitySettings
from degbench.studies.criteria import DIFFERS, MARGIN, NOT_RUN, find_worst_verdict
from degbench.studies.jeanmougin2010 import checks
from degbench.studies.jeanmougin2010.noise_models import Assumptions, NoiseModelStudy
from degbench.studies.jeanmougin2010.published import grade_methods
from degbench.studies.loop import build_grid
from degbench.studies.records import Cell, NotMeasuredError, Records
from degbench.studies.summary import Summary

_MODEL_PARAMETERS = {"M3": ("variance_ratio",), "M4": ("small_variance", "small_share")}
"""The parameters that a model has besides `shift`."""
_COLUMNS = ("subject", "method", "outcome", "measure", "value")
type _Outcomes = Iterator[tuple[str, str, str, str, float]]


def _add_parameters(cell: Cell, combination: Cell) -> Cell:
    """Combinations that agree on a model's parameters share its cells."""
    keys = ("shift", *_MODEL_PARAMETERS.get(cell["model"], ()))
    return {**cell, **{key: combination[key] for key in keys}}


def _judge_j6(records: Records) -> _Outcomes:
    parts = [part for part in checks.check_simulation_order(records) if part.verdict != NOT_RUN]
    margins = (part.estimate.value for part in parts if part.below == MARGIN)
    verdict = find_worst_verdict([part.verdict for part in parts])
    yield "J6", "", verdict, "largest margin over Welch", max(margins, default=np.nan)


def _judge_j7(records: Records) -> _Outcomes:
    verdicts = [part.verdict for part in checks.check_other_models(records)]
    yield "J7", "", find_worst_verdict(verdicts), "parts that differ", verdicts.count(DIFFERS)


def _judge_j13(records: Records) -> _Outcomes:
    parts = [part for part in checks.check_gain_over_welch(records) if part.verdict != NOT_RUN]
    least_gain = min((part.estimate.value for part in parts), default=np.nan)
    verdict = find_worst_verdict([part.verdict for part in parts])
    yield "J13", "", verdict, "least gain in adjusted power over Welch", least_gain


def _grade_smallest_size(records: Records) -> _Outcomes:
    table = records.tabulate_estimates("false_positive_rate", "adjusted_power")
    rows = table[table["size"] == table["size"].min()].assign(level=records.level)
    for method, row in grade_methods(rows).iterrows():
        name = str(method)
        yield "false_positives_small", name, row.false_positives, "highest rate", row.highest_rate
        yield "power_small", name, row.power, "mean loss to the best test", row.mean_loss


class PowerSensitivityStudy(NoiseModelStudy[PowerSensitivitySettings]):
    has_control = False

    @cached_property
    def _grid(self) -> dict[str, list[float]]:
        settings = self.settings
        return {
            "shift": settings.shifts,
            "variance_ratio": settings.variance_ratios,
            "small_variance": settings.small_variances,
            "small_share": settings.small_shares,
        }

    def _list_base_cells(self) -> list[Cell]:
        return build_grid(model=self.settings.models, size=self.settings.sizes)

    def list_cells(self) -> list[Cell]:
        combinations = build_grid(**self._grid)
        cells = (_add_parameters(cell, c) for cell in self._list_base_cells() for c in combinations)
        return list({tuple(cell.items()): cell for cell in cells}.values())

    def create_rng(self, cell: Cell, replicate: int) -> np.random.Generator:
        """Use the noise of `power_simulation`, so that results differ by the parameters alone."""
        return super().create_rng({"model": cell["model"], "size": cell["size"]}, replicate)

    def get_assumptions(self, cell: Cell) -> Assumptions:
        ratio = cell.get("variance_ratio", 1)
        small_genes = cell.get("small_variance", 1), cell.get("small_share", 0)
        return Assumptions(cell["shift"], (1 / ratio, 1, ratio), *small_genes)

    def _iterate_outcomes(self, records: Records) -> Iterator[dict[str, Any]]:
        for combination in build_grid(**self._grid):
            pairs = [(_add_parameters(cell, combination), cell) for cell in self._list_base_cells()]
            selection = records.rename_cells(pairs)
            for judge in (_judge_j6, _judge_j7, _judge_j13, _grade_smallest_size):
                try:
                    for outcome in judge(selection):
                        yield {**combination, **dict(zip(_COLUMNS, outcome, strict=True))}
                except NotMeasuredError:  # `methods` lacks a test that the claim names
                    continue

    def summarize_records(self, records: Records) -> Summary:
        grid = "; ".join(
            f"{name.replace('_', ' ')} {', '.join(f'{value:g}' for value in values)}"
            for name, values in self._grid.items()
        )
        summary = Summary.create(
            "Sensitivity to the assumed settings (Jeanmougin, J6, J7, J13 and Table 3)",
            f"The power simulation is repeated with {', '.join(map(str, self.settings.sizes))} per"
            f" group, in {self.settings.describe_replicates()}, for each combination of: {grid}."
            " M3's variances are 1/ratio, 1 and the ratio; M4 gives the small variance to the"
            " small share of genes. J6, J7 and J13 are judged on these cells alone.",
        )
        outcomes = pd.DataFrame(self._iterate_outcomes(records))
        verdicts = outcomes[outcomes["method"] == ""].drop(columns="method")
        summary.add_table("verdicts", verdicts, "J6, J7 and J13 under each combination")
        summary.tables["outcomes"] = outcomes
        return summary
