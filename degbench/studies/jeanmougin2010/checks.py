"""The checks of the claims of Jeanmougin et al. 2010."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import inf
from typing import NamedTuple

from degbench.analysis.overlap import compare_lists
from degbench.common.arrays import Floats
from degbench.settings.studies import EIGHT_TESTS, NOISE_MODELS
from degbench.studies.criteria import (
    CONSERVATIVE,
    EQUIVALENT,
    HOLDS_LEVEL,
    INFLATED,
    MARGIN,
    Bounds,
    Part,
    Parts,
    format_cell,
)
from degbench.studies.jeanmougin2010.gene_lists import get_gene_lists
from degbench.studies.jeanmougin2010.spike_in import collect_units
from degbench.studies.records import Estimate, NotMeasuredError, Records

MODERATED_TESTS = ("varmixt", "rvm", "limma")
MAX_SMALL_SIZE = 10


class Scenario(NamedTuple):
    """One comparison of the tests: a cell, or all cells of a spike-in source."""

    name: str
    get_units: Callable[[str, str], Floats]
    level: float
    power_metric: str = "adjusted_power"
    estimate_power: Callable[[Floats], Estimate] = Estimate.from_units

    def estimate_gain(self, first: str, second: str, metric: str = "") -> tuple[str, Estimate]:
        metric = metric or self.power_metric
        gain = self.estimate_power(self.get_units(first, metric) - self.get_units(second, metric))
        return f"{self.name}: {metric} of {first} minus {second}", gain


def _list_scenarios(
    records: Records, max_size: float = inf, models: Sequence[str] = ("M1",)
) -> list[Scenario]:
    """`records` are of the spike-in, the resampling or, limited to `models`, the simulation."""
    cells, level = [cell for cell in records.cells if cell["size"] <= max_size], records.level
    if "comparison" in records.cells[0]:
        estimate = Estimate.from_gene_outcomes
        return [
            Scenario(source, partial(collect_units, records, group), level, estimate_power=estimate)
            for source in records.origins
            if (group := [cell for cell in cells if cell["source"] == source])
        ]
    metric = "adjusted_power" if "model" in records.cells[0] else "power"
    return [
        Scenario(format_cell(cell), partial(records.get_values, cell), level, metric)
        for cell in cells
        if "model" not in cell or cell["model"] in models
    ]


def _list_smallest(records: Records, models: Sequence[str]) -> list[Scenario]:
    size = min(MAX_SMALL_SIZE, *(cell["size"] for cell in records.cells))
    return _list_scenarios(records, size, models)


def _check_rates(scenarios: list[Scenario], methods: Sequence[str], bounds: Bounds) -> Parts:
    for scenario, method in product(scenarios, methods):
        text = f"{scenario.name}: false-positive rate of {method}"
        rate = Estimate.from_units(scenario.get_units(method, "false_positive_rate"))
        yield Part.from_rate(text, rate, scenario.level, bounds)


def check_conservative_tests(records: Records, models: Sequence[str] = ("M1",)) -> Parts:
    return _check_rates(_list_smallest(records, models), ("welch", "wilcoxon"), CONSERVATIVE)


def check_inflation(method: str, records: Records, models: Sequence[str] = ("M1",)) -> Parts:
    return _check_rates(_list_smallest(records, models), [method], INFLATED)


def check_nominal_level(records: Records, models: Sequence[str] = ("M1",)) -> Parts:
    methods = ("anova", "sam", "limma", "varmixt")
    return _check_rates(_list_scenarios(records, inf, models), methods, HOLDS_LEVEL)


def check_simulation_order(records: Records, models: Sequence[str] = ("M1",)) -> Parts:
    for scenario in _list_scenarios(records, MAX_SMALL_SIZE, models):
        gain = scenario.estimate_gain
        yield from (Part(*gain("smvar", m, "power"), above=0) for m in EIGHT_TESTS if m != "smvar")
        yield from (Part(*gain(m, "welch"), 0, MARGIN) for m in MODERATED_TESTS)
        yield from (Part(*gain(m, "wilcoxon"), above=0) for m in EIGHT_TESTS if m != "wilcoxon")


def check_other_models(records: Records) -> Parts:
    for cell in records.select_cells(model="M2"):
        text = f"{format_cell(cell)}: share of genes with a p-value from smvar"
        yield Part(text, records.estimate_mean(cell, "smvar", "tested"), below=MARGIN)
    models = ("M2", "M3", "M4")
    yield from check_conservative_tests(records, models)
    yield from check_inflation("smvar", records, ("M3", "M4"))
    yield from check_nominal_level(records, models)
    yield from check_simulation_order(records, models)


def check_spike_in_order(records: Records) -> Parts:
    for scenario in _list_scenarios(records):
        for method in (*MODERATED_TESTS, "smvar"):
            yield Part(*scenario.estimate_gain(method, "welch"), above=0)
        yield Part(*scenario.estimate_gain("sam", "limma"), *EQUIVALENT)
        yield Part(*scenario.estimate_gain("wilcoxon", "control"), *EQUIVALENT)


def check_spike_in_rates(records: Records) -> Parts:
    yield from _check_rates(_list_scenarios(records), ("smvar", "rvm"), INFLATED)
    yield from _check_rates(_list_scenarios(records), ("welch", "wilcoxon"), CONSERVATIVE)


def check_resampling_order(records: Records) -> Parts:
    others = [method for method in EIGHT_TESTS if method not in MODERATED_TESTS]
    for scenario, best, other in product(_list_scenarios(records), MODERATED_TESTS, others):
        text, gain = scenario.estimate_gain(best, other)
        yield Part(text, gain, above=0)


def check_zero_power(records: Records) -> Parts:
    methods, metrics = ("wilcoxon", "sam"), ("power", "floored_power")
    for cell, method, metric in product(records.cells, methods, metrics):
        text = f"{format_cell(cell)}: {metric} of {method}"
        power = records.estimate_mean(cell, method, metric)
        yield Part(text, power, below=MARGIN, is_decisive=metric == "power")


def check_anova_equivalence(records: Records) -> Parts:
    for scenario in _list_scenarios(records):
        yield Part(*scenario.estimate_gain("anova", "welch"), *EQUIVALENT)


def check_gain_over_welch(records: Records) -> Parts:
    scenarios = _list_scenarios(records, MAX_SMALL_SIZE, NOISE_MODELS)
    for scenario, method in product(scenarios, ("limma", "varmixt")):
        text, gain = scenario.estimate_gain(method, "welch")
        yield Part(text, gain, above=0)


def check_list_clusters(records: Records) -> Parts:
    neighbours = set()
    for cell in records.cells:
        all_lists, label = get_gene_lists(records, cell), format_cell(cell)
        if missing := [method for method in EIGHT_TESTS if method not in all_lists]:
            raise NotMeasuredError(missing[0])
        lists = {name: all_lists[name] for name in (*EIGHT_TESTS, "control")}
        pairs = compare_lists(lists).pairs.query("method == 'sam' and other != 'sam'")
        neighbours.add(pairs.loc[pairs["jaccard"].idxmax(), "other"])
        del lists["sam"]  # the paper assigns it to no cluster
        clusters = [{name} for name in lists]
        for left, right, *_ in compare_lists(lists).linkage:
            clusters.append(clusters[int(left)] | clusters[int(right)])
        for members in (("welch", "smvar"), ("anova", *MODERATED_TESTS)):
            text = f"{label}: {', '.join(members)} form a cluster (1 if so)"
            yield Part.from_value(text, set(members) in clusters, above=0)
        text = f"{label}: the control joins last (1 if so)"
        yield Part.from_value(text, set(lists) - {"control"} in clusters, above=0)
    text = f"number of different nearest neighbours of sam ({', '.join(sorted(neighbours))})"
    count = len(neighbours)  # one data set cannot show that the neighbour varies
    yield Part(text, Estimate(count, count, count if len(records.cells) > 1 else inf), above=1)
