"""The permutation distribution of any statistic, and the error rates estimated from it."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.methods.method import Method, Scores
from degbench.methods.model.permutations import Permutations
from degbench.methods.model.permuted_summaries import iterate_permuted_specs
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import compute_quantile

FDR_SUMMARIES = ("fdr_mean", "fdr_median", "fdr_75", "fdr_90")
_MAX_TIED_FRACTION = 0.005


def get_tie_margin(values: Floats) -> Floats:
    """Return the distance within which statistics differ only by rounding."""
    return (1e-12 if values.itemsize == 8 else 1e-6) * np.clip(abs(values), 1, 1e30)


def count_exceedances(values: Floats, cutoffs: Floats) -> Ints:
    """Count the values of each row above each of the ascending `cutoffs`."""
    thresholds = (cutoffs + get_tie_margin(cutoffs)).astype(values.dtype)
    indices = np.flatnonzero(values > thresholds[0])
    bins = np.searchsorted(thresholds, values.ravel()[indices]) - 1
    cells = indices // values.shape[1] * len(thresholds) + bins
    counts = np.bincount(cells, minlength=len(values) * len(thresholds)).reshape(len(values), -1)
    return counts[:, ::-1].cumsum(axis=1)[:, ::-1]


@dataclass(frozen=True)
class NullDistribution:
    """One data set's signed statistics, as observed and for each distinct split."""

    observed: Floats
    by_split: Floats
    permutations: Permutations

    @cached_property
    def gene_count(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.observed)))

    def expand_splits(self) -> Floats:
        signed = self.by_split[self.permutations.split_indices]
        signed *= self.permutations.signs[:, None]
        return signed

    @cached_property
    def pi0(self) -> float:
        """SAM's estimate of the fraction of unchanged genes, not capped at 1.

        SAM takes half of the null scores to lie strictly between their quartiles. Fewer do if
        the score is discrete, so then the quartiles are included and the fraction is counted.
        """
        pooled = self.expand_splits().ravel()
        low, high = (compute_quantile(pooled, q, in_place=True) for q in (0.25, 0.75))

        def count_between(scores: Floats, side: int) -> int:
            is_above = scores > low - side * get_tie_margin(low)
            return int(np.count_nonzero(is_above & (scores < high + side * get_tie_margin(high))))

        total = np.count_nonzero(~np.isnan(pooled))
        if count_between(pooled, -1) >= (0.5 - _MAX_TIED_FRACTION) * total:
            return 2 * count_between(self.observed, -1) / self.gene_count
        return count_between(self.observed, 1) / self.gene_count * total / count_between(pooled, 1)

    @property
    def lowest_fdr(self) -> float:
        """The FDR's lower bound: the observed split is a permutation, and repeats every call."""
        return min(self.pi0, 1) * self.permutations.observed_fraction

    def average_exceedances(self, *thresholds: Floats) -> Floats:
        """Return the mean number per permutation of |statistics| above each threshold."""
        order = np.argsort(thresholds[0])  # searching in order keeps the pool in the cache
        ordered = np.stack(thresholds, axis=1)[order]
        multiplicities = self.permutations.multiplicities
        total = np.zeros(ordered.shape)
        # Every split counts at least this often; the few that count more form a second pool.
        minimum = multiplicities.min()
        repeats = np.repeat(np.arange(len(multiplicities)), multiplicities - minimum)
        for weight, pool in ((minimum, abs(self.by_split)), (1, abs(self.by_split[repeats]))):
            pool = pool.ravel()
            pool.sort()
            count = pool.searchsorted(pool.dtype.type(np.nan))
            total[order] += weight * (count - pool[:count].searchsorted(ordered, "right"))
        return total.T / len(self.permutations)

    def compute_gene_fdr(self) -> Floats:
        """Return for each gene the lowest mean FDR of any cut-off that calls it."""
        magnitude = abs(self.observed)
        order = np.argsort(magnitude)[: self.gene_count]
        thresholds = magnitude[order] - get_tie_margin(magnitude[order])
        called = self.gene_count - np.searchsorted(magnitude[order], thresholds, "right")
        rates = min(self.pi0, 1) * self.average_exceedances(thresholds)[0] / called
        fdr = np.full_like(magnitude, np.nan)
        fdr[order] = np.minimum(np.minimum.accumulate(rates), 1)
        return fdr

    def compute_fdr_table(self, cutoffs: Floats, pi0: float | None = None) -> dict[str, Floats]:
        """Return the calls at ascending `cutoffs`, and four FDR summaries over permutations."""
        pi0 = min(self.pi0, 1) if pi0 is None else pi0
        called = count_exceedances(abs(self.observed)[None], cutoffs)[0]
        counts = count_exceedances(abs(self.by_split), cutoffs)[self.permutations.split_indices]
        summaries = [counts.mean(axis=0), *np.quantile(counts, (0.5, 0.75, 0.9), axis=0)]
        rates = pi0 * np.array(summaries) / np.where(called > 0, called, np.nan)
        table = {"cutoff": cutoffs, "pi0": np.full(len(cutoffs), pi0), "called": called}
        return table | dict(zip(FDR_SUMMARIES, rates, strict=True))


@np.errstate(all="ignore")
def compute_null_distributions(
    spec: ModelSpec, scored: Sequence[tuple[Method, Scores]]
) -> list[NullDistribution]:
    """Score every distinct split of one data set with each method. They share the summaries."""
    if not all(scores.is_antisymmetric for _, scores in scored):
        spec, permutations = copy(spec), spec.permutations.unfold()
        spec.permutations = permutations
    splits, dtype = spec.permutations.splits, spec.options.permutation_dtype
    results = [np.empty((len(splits), spec.gene_count), dtype) for _ in scored]
    for rows, batch in iterate_permuted_specs(spec):
        for result, (method, scores) in zip(results, scored, strict=True):
            result[rows] = scores.rescore(batch) if scores.rescore else method.score(batch).signed
    distributions = []
    for result, (_, scores) in zip(results, scored, strict=True):
        observed = scores.signed[0].astype(dtype)
        # Copied, so that rounding cannot break the observed split's tie with itself.
        result[spec.permutations.observed_split] = observed
        result[:, np.flatnonzero(np.isnan(observed))] = np.nan
        distributions.append(NullDistribution(observed, result, spec.permutations))
    return distributions
