"""The claims of Hirakawa et al. 2008, and their checks."""

from itertools import combinations, pairwise, product

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods.null_distribution import FDR_SUMMARIES
from degbench.studies.criteria import EQUIVALENT, Claim, Part, Parts, format_cell
from degbench.studies.hirakawa2008.fdr_simulation import compute_bias
from degbench.studies.hirakawa2008.published import COLORECTAL_SERIES, CUTOFFS, PI0, TABLE1
from degbench.studies.records import Cell, Estimate, NotMeasuredError, Records

T_TYPE, STABILIZED = "t_type", "stabilized_t_type"
BASELINES = ("mann_whitney", "golub", "welch")


def _estimate_gain(records: Records, cell: Cell, first: str, second: str) -> tuple[str, Estimate]:
    gain = Estimate.from_units(records.subtract_values(cell, first, second, "top_share"))
    return f"{format_cell(cell)}: top share of {first} minus {second}", gain


def _check_gain_over_baselines(records: Records, **levels: str) -> Parts:
    for cell, *pair in product(records.select_cells(**levels), (T_TYPE, STABILIZED), BASELINES):
        yield Part(*_estimate_gain(records, cell, *pair), above=0)


def _check_stabilization_gain(records: Records, model: str = "constant") -> Parts:
    variants = (STABILIZED, f"{STABILIZED}_prose")
    for cell, method in product(records.select_cells(model=model), variants):
        if (is_decisive := method == STABILIZED) or method in records.methods:
            bound = 0 if cell["size"] <= 5 else EQUIVALENT[0]
            yield Part(*_estimate_gain(records, cell, method, T_TYPE), bound, np.inf, is_decisive)


def _check_random_variances(records: Records) -> Parts:
    yield from _check_stabilization_gain(records, "random")
    yield from _check_gain_over_baselines(records, model="random")


def _check_baseline_equivalence(records: Records) -> Parts:
    for cell, pair in product(records.cells, combinations(BASELINES, 2)):
        if cell["size"] > 5:
            yield Part(*_estimate_gain(records, cell, *pair), *EQUIVALENT)


def _check_gain_trend(records: Records) -> Parts:
    def compute_curve_gain(cell: Cell, pair: tuple[str, str]) -> Floats:
        counts = records.subtract_values(cell, *pair, "found").reshape(records.batches, -1)
        return counts.mean(axis=1) / cell["changed"]

    cells = records.select_cells(model="constant")
    for factor, pair in product(("size", "changed"), ((T_TYPE, "welch"), (STABILIZED, T_TYPE))):
        for smaller, larger in pairwise(sorted({cell[factor] for cell in cells})):
            for cell in records.select_cells(model="constant", **{factor: smaller}):
                other = {**cell, factor: larger}
                gain = records.subtract_values(cell, *pair, "top_share")
                gain -= records.subtract_values(other, *pair, "top_share")
                text = f"{_estimate_gain(records, cell, *pair)[0]}, less the same at {factor}"
                yield Part(f"{text} {larger}", Estimate.from_units(gain), above=0)
                gain = compute_curve_gain(cell, pair) - compute_curve_gain(other, pair)
                text = f"{text} {larger}, averaged over the plotted list sizes"
                yield Part(text, Estimate.from_units(gain), above=0, is_decisive=False)


def _describe_bias(
    records: Records, cell: Cell, metric: str, true_fdr: float = 0.1
) -> tuple[str, Floats]:
    text = f"{format_cell(cell)}, true FDR {true_fdr:g}: bias of {metric}"
    return text, compute_bias(records, cell, STABILIZED, metric, true_fdr)


def _check_fdr_overestimation(records: Records) -> Parts:
    for cell, metric in product(records.cells, ("fdr_mean", "fdr_75", "fdr_90")):
        text, bias = _describe_bias(records, cell, metric)
        yield Part(text, Estimate.from_units(bias), above=0)


def _check_median_accuracy(records: Records) -> Parts:
    for cell in records.select_cells(changed=400):
        text, bias = _describe_bias(records, cell, "fdr_median")
        yield Part(text, Estimate.from_units(bias), -0.03, 0.03)
    for cell in records.select_cells(changed=200):
        text, mean = _describe_bias(records, cell, "fdr_mean")
        _, median = _describe_bias(records, cell, "fdr_median")
        excess = mean * np.sign(mean.mean()) - median * np.sign(median.mean())
        yield Part(f"{text} minus that of fdr_median, in size", Estimate.from_units(excess), 0)


def _check_median_underestimation(records: Records) -> Parts:
    for cell in records.select_cells(changed=40):
        text, bias = _describe_bias(records, cell, "fdr_median", 0.05)
        yield Part(text, Estimate.from_units(bias), below=0)


def _check_fdr_equivalence(records: Records) -> Parts:
    for cell, metric in product(records.cells, FDR_SUMMARIES):
        t_type_bias = compute_bias(records, cell, T_TYPE, metric, 0.1)
        text, bias = _describe_bias(records, cell, metric)
        difference = Estimate.from_units(t_type_bias - bias)
        yield Part(f"{text}, {T_TYPE} minus {STABILIZED}", difference, *EQUIVALENT)


def _compute_count_errors(records: Records, cell: Cell, method: str) -> Floats:
    if tuple(records.get_values(cell, method, "cutoff")[0]) != CUTOFFS:
        raise NotMeasuredError("the cut-offs 2.0 to 2.5")
    return records.get_values(cell, method, "called")[0] / np.array(TABLE1[method]["called"]) - 1


def _select_table1_cells(records: Records) -> list[Cell]:
    """For the original series, the preprocessing closest to Table 1; otherwise every cell."""
    cells = [cell for cell in records.cells if records.origins[cell["source"]] == COLORECTAL_SERIES]

    def compute_distance(cell: Cell) -> float:
        return max(abs(_compute_count_errors(records, cell, method)).max() for method in TABLE1)

    return [min(cells, key=compute_distance)] if cells else records.cells


def _check_table1(records: Records) -> Parts:
    if COLORECTAL_SERIES not in records.origins.values():
        raise NotMeasuredError(f"{COLORECTAL_SERIES}, for which nothing can stand in")
    for cell, (method, pi0) in product(_select_table1_cells(records), PI0.items()):
        label = f"{format_cell(cell)}, {method}"
        for cutoff, error in zip(
            CUTOFFS, _compute_count_errors(records, cell, method), strict=True
        ):
            text = f"{label}: relative error of the count at {cutoff}"
            yield Part.from_value(text, error, -0.02, 0.02)
        observed = records.get_values(cell, method, "pi0")[0, 0]
        yield Part.from_value(f"{label}: π₀", observed, pi0 - 0.05, pi0 + 0.05)


def _check_count_order(records: Records) -> Parts:
    for cell in _select_table1_cells(records):
        for first, second in pairwise(("welch", STABILIZED, T_TYPE)):
            text = f"{format_cell(cell)}: least lead in calls of {first} over {second}"
            lead = records.subtract_values(cell, first, second, "called")
            yield Part.from_value(text, lead.min(), above=0)
        for method in TABLE1:
            text = f"{format_cell(cell)}, {method}: least mean minus median FDR"
            mean, median = (records.get_values(cell, method, m) for m in ("fdr_mean", "fdr_median"))
            yield Part.from_value(text, (mean - median).min(), above=0)


def _check_top_standard_errors(records: Records) -> Parts:
    for cell in _select_table1_cells(records):
        welch, t_type, stabilized = (records.get_values(cell, m, "top_error")[0] for m in TABLE1)
        text = f"{format_cell(cell)}: median standard error of the top genes over that of all"
        yield Part.from_value(f"{text}, welch", welch, -np.inf, 1)
        yield Part.from_value(f"{text}, {STABILIZED} minus {T_TYPE}", stabilized - t_type, above=0)


_ROC_FIGURE = "ranking_simulation/figures/roc_constant.svg"
_FDR_FIGURE = "fdr_simulation/figures/fdr_stabilized_t_type_constant.svg"
_GAIN_CRITERION = "The paired difference in the share of changed genes among the top s is above 0"
_PREPROCESSING_RULE = "The preprocessing closest to Table 1 decides; on a stand-in, each does"

CLAIMS = [
    Claim(
        "H1",
        "t-type and the stabilised score beat Mann-Whitney, Golub and Welch in every cell",
        "Figure 1: their curves lie lowest",
        _GAIN_CRITERION,
        _ROC_FIGURE,
        {"ranking_simulation": _check_gain_over_baselines},
    ),
    Claim(
        "H2",
        "The stabilised score beats t-type at N = 3 and 5, and is at least as good at 10",
        "Figure 1",
        f"{_GAIN_CRITERION} (at N = 10, above −0.02), with constant variances",
        _ROC_FIGURE,
        {"ranking_simulation": _check_stabilization_gain},
    ),
    Claim(
        "H3",
        "Random variances give the same picture",
        "Stated as almost the same; not shown",
        "H1 and H2 hold with random variances",
        "ranking_simulation/figures/roc_random.svg",
        {"ranking_simulation": _check_random_variances},
    ),
    Claim(
        "H4",
        "Mann-Whitney, Golub and Welch perform alike above N = 5",
        "Figure 1",
        "Their top shares differ by less than 0.02",
        _ROC_FIGURE,
        {"ranking_simulation": _check_baseline_equivalence},
    ),
    Claim(
        "H5",
        "The mean, 75th and 90th percentile FDR overestimate",
        "Figure 2: above the diagonal",
        "At a true FDR of 0.1, where reached, the bias is above 0",
        _FDR_FIGURE,
        {"fdr_simulation": _check_fdr_overestimation},
    ),
    Claim(
        "H6",
        "The median FDR is almost unbiased at s = 400, and better than the mean at s = 200",
        "Figure 2 and the discussion",
        "At a true FDR of 0.1, its bias is within 0.03 (s = 400) or smaller than the mean's (s ="
        " 200)",
        _FDR_FIGURE,
        {"fdr_simulation": _check_median_accuracy},
    ),
    Claim(
        "H7",
        "The median FDR underestimates at s = 40 when the true FDR is low",
        "Figure 2",
        "At a true FDR of 0.05, where reached, the bias is below 0",
        _FDR_FIGURE,
        {"fdr_simulation": _check_median_underestimation},
    ),
    Claim(
        "H8",
        "Table 1's counts and π₀",
        "At cut-off 2.0: 8,221, 376 and 811 genes; π₀ 0.636, 0.646 and 0.606",
        "Under the closest preprocessing, counts are within 2% and π₀ within 0.05",
        "cutoff_table/calls.tsv",
        {"cutoff_table": _check_table1},
    ),
    Claim(
        "H9",
        "On the colorectal data, Welch calls more than the stabilised score, which calls more "
        "than t-type; the median FDR is below the mean",
        "Table 1",
        f"Each order holds at every cut-off. {_PREPROCESSING_RULE}",
        "cutoff_table/calls.tsv",
        {"cutoff_table": _check_count_order},
    ),
    Claim(
        "H10",
        "The gains of H1 and H2 grow as N or s falls",
        "Figure 1",
        "With constant variances, each gain in the top s exceeds that at the next larger N, and s."
        " Its average over the whole curve is also shown",
        _ROC_FIGURE,
        {"ranking_simulation": _check_gain_trend},
    ),
    Claim(
        "H11",
        "t-type's four FDRs behave like the stabilised score's",
        "Stated; not shown",
        "At a true FDR of 0.1, where reached, their biases differ by less than 0.02",
        "fdr_simulation/figures/fdr_t_type_constant.svg",
        {"fdr_simulation": _check_fdr_equivalence},
    ),
    Claim(
        "H12",
        "On the colorectal data, Welch's top genes have small standard errors, and the "
        "stabilised score ranks genes with larger ones higher than t-type does",
        "Figure 3",
        "The median standard error of the top 500 genes is below that of all genes for Welch, and "
        f"larger for the stabilised score than for t-type. {_PREPROCESSING_RULE}",
        "cutoff_table/figures/standard_error_1.svg",
        {"cutoff_table": _check_top_standard_errors},
    ),
]
