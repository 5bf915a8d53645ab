"""SAM: a t statistic with a fitted offset in its denominator, and pooled permutation p-values."""

from functools import partial

import numpy as np

from degbench.common.arrays import Floats
from degbench.methods import null_distribution
from degbench.methods.method import Scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.summaries import GroupSummaries
from degbench.methods.null_distribution import NullDistribution, count_exceedances, get_tie_margin
from degbench.methods.numerics.across_genes import fit_each_dataset, require_genes

_MIN_SEARCH_GENES = 500
_ALPHAS = np.arange(21) / 20


def _compute_medians(values: Floats) -> Floats:
    """Medians over the last axis, which is sorted in place. Missing values are ignored."""
    values.sort()
    observed = values.shape[-1] - np.isnan(values).sum(axis=-1, keepdims=True)
    middle = np.concatenate([(observed - 1) // 2, observed // 2], axis=-1)
    return np.take_along_axis(values, middle, axis=-1).mean(axis=-1, keepdims=True)


def _interpolate_quantiles(ordered: Floats, quantiles: Floats) -> Floats:
    return np.interp(quantiles * (len(ordered) - 1), np.arange(len(ordered)), ordered)


def _choose_offset(difference: Floats, error: Floats) -> tuple[float]:
    """The offset that makes the statistic's spread depend least on the standard error."""
    order = np.argsort(error)[: np.count_nonzero(~np.isnan(error))]
    difference, error = difference[order], error[order]
    require_genes(np.count_nonzero(error), 1, "that vary and have no missing value")
    if len(error) < _MIN_SEARCH_GENES:
        return (np.quantile(error, 0.05),)
    edges = np.unique(_interpolate_quantiles(error, np.arange(101) / 100))
    ends = np.unique(np.searchsorted(error, edges[1:] if len(edges) > 1 else edges, "right"))
    sizes = np.diff(ends, prepend=0)
    offsets = _interpolate_quantiles(error, _ALPHAS) * (_ALPHAS > 0)
    spreads = []
    for size in np.unique(sizes):  # bins of equal size are processed together
        indices = ends[sizes == size, None] - size + np.arange(size)
        scores = difference[indices] / (error[indices] + offsets[:, None, None])
        scores[0][scores[0] == np.inf] = np.nan
        scores -= _compute_medians(scores)
        spreads.append(_compute_medians(np.abs(scores, out=scores))[..., 0])
    spread = np.hstack(spreads)
    variation = np.nan_to_num(spread.std(axis=1) / spread.mean(axis=1), nan=np.inf)
    return (np.quantile(error[error > 0], _ALPHAS[variation.argmin()]),)


def _compute_error(summaries: GroupSummaries) -> Floats:
    variance = summaries.squares * (summaries.unscaled_variance / (sum(summaries.group_sizes) - 2))
    return summaries.mask_incomplete(np.sqrt(variance, out=variance))


def _compute_statistic(offset: Floats, spec: ModelSpec) -> Floats:
    error = _compute_error(spec.summaries)
    error += offset.astype(error.dtype)
    return np.divide(spec.summaries.difference, error, out=error)


def _compute_pooled_p(spec: ModelSpec, offset: Floats) -> Floats:
    scores = Scores(_compute_statistic(offset, spec), rescore=partial(_compute_statistic, offset))
    (null,) = null_distribution.compute_null_distributions(spec, [(sam, scores)])
    magnitude = abs(null.observed)
    margin = get_tie_margin(magnitude)
    counts = null.average_exceedances(magnitude - margin, magnitude + margin).mean(axis=0)
    return np.where(np.isnan(magnitude), np.nan, np.minimum((counts + 1) / null.gene_count, 1))


@declare_method(
    "SAM",
    "Tusher et al. 2001",
    needs="complete rows and a number of relabellings",
    has_permutation_fdr=True,
    has_discrete_p_values=True,
)
def sam(spec: ModelSpec) -> Scores:
    error = _compute_error(spec.summaries)
    (offset,) = fit_each_dataset(_choose_offset, spec.summaries.difference, error)
    rescore = partial(_compute_statistic, offset)

    def compute_p_values() -> Floats:
        return np.stack(list(map(_compute_pooled_p, spec.split_batch(), offset, strict=True)))

    return Scores(rescore(spec), tail=compute_p_values, rescore=rescore, parameters={"s0": offset})


def compute_delta_table(null: NullDistribution, deltas: Floats) -> dict[str, Floats]:
    """For each distance from the expected order statistics: the cuts, the calls and their FDR."""
    observed = np.sort(null.observed)[: null.gene_count]
    permuted = null.expand_splits()
    permuted.sort(axis=1)
    expected = permuted[:, : null.gene_count].mean(axis=0)
    excess = observed - expected
    high = np.array([observed[(expected > 0) & (excess > d)].min(initial=np.inf) for d in deltas])
    low = np.array([observed[(expected < 0) & (-excess > d)].max(initial=-np.inf) for d in deltas])
    called = ((observed >= high[:, None]) | (observed <= low[:, None])).sum(axis=1)
    false_counts = count_exceedances(permuted, high)
    false_counts += count_exceedances(np.negative(permuted, out=permuted), -low)
    median, upper = null.pi0 * np.quantile(false_counts, (0.5, 0.9), axis=0)
    divisor = np.where(called > 0, called, np.nan)
    return {
        "delta": deltas,
        "cut_low": low,
        "cut_high": high,
        "called": called,
        "false_median": median,
        "false_90": upper,
        "fdr_median": median / divisor,
        "fdr_90": upper / divisor,
    }
