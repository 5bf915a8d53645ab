"""Weighted least squares on one design, with other weights for each gene."""

from typing import Any, NamedTuple

import numpy as np

from degbench.common.arrays import Floats, Ints

_ALIAS_TOLERANCE = 1e-11
_MAX_DENSE_STRATA = 24


class Factorization(NamedTuple):
    """XᵀWX = LDLᵀ, with the strata first. Genes are the last axis, and an aliased pivot is 0."""

    stratum_pivots: Floats
    stratum_means: Floats  # columns × strata × genes
    column_pivots: Floats
    multipliers: Floats  # columns × columns × genes; valid below the diagonal

    @property
    def pivots(self) -> Floats:
        return np.concatenate([self.stratum_pivots, self.column_pivots])


def _invert_pivots(pivots: Floats) -> Floats:
    return np.reciprocal(pivots, out=np.zeros_like(pivots), where=pivots > 1e-300)


class WeightedDesign:
    """One intercept per stratum, and other `columns`. Values and weights are samples × genes.

    The strata are disjoint, so a thousand pairs still leave a system the size of `columns`.
    """

    def __init__(self, stratum: Ints, columns: Floats) -> None:
        self.stratum, self.columns = stratum, columns
        self._stratum_count, self._column_count = int(stratum.max()) + 1, columns.shape[1]
        indicators, rows = np.eye(self._stratum_count)[:, stratum], columns.T
        products = [indicators, *(indicators * row for row in rows), *(rows * row for row in rows)]
        self._matrix: Any = np.hstack([indicators.T, columns])
        self._products: Any = np.vstack(products)
        if self._stratum_count > _MAX_DENSE_STRATA:
            from scipy.sparse import csr_array

            self._matrix, self._products = csr_array(self._matrix), csr_array(self._products)
        self._tolerances = _ALIAS_TOLERANCE * np.square(columns).max(axis=0)

    def drop_last_columns(self, count: int) -> WeightedDesign:
        return WeightedDesign(self.stratum, self.columns[:, :-count])

    def factorize(self, weights: Floats) -> Factorization:
        strata, size, gene_count = self._stratum_count, self._column_count, weights.shape[1]
        sums, gram_start = self._products @ weights, strata * (size + 1)
        totals, cross = sums[:strata], sums[strata:gram_start].reshape(size, strata, gene_count)
        means = cross * _invert_pivots(totals)
        gram = sums[gram_start:].reshape(size, size, gene_count)
        gram -= np.einsum("isg,jsg->ijg", means, cross)
        pivots, total_weight = np.empty((size, gene_count)), totals.sum(axis=0)
        for index, tolerance in enumerate(self._tolerances):
            diagonal, rest = gram[index, index], slice(index + 1, None)
            pivots[index] = diagonal * (diagonal > tolerance * total_weight)
            if index + 1 < size:
                gram[rest, index] *= _invert_pivots(pivots[index])
                gram[rest, rest] -= gram[rest, index, None] * gram[index, rest]
        return Factorization(totals, means, pivots, gram)

    def solve(self, weights: Floats, weighted_values: Floats) -> Floats:
        """Return the coefficients × genes, strata first. An aliased coefficient is 0."""
        totals, means, pivots, multipliers = self.factorize(weights)
        solution = self._matrix.T @ weighted_values
        intercepts, slopes = solution[: self._stratum_count], solution[self._stratum_count :]
        slopes -= np.einsum("isg,sg->ig", means, intercepts)
        for index in range(1, self._column_count):
            slopes[index:] -= multipliers[index:, index - 1] * slopes[index - 1]
        slopes *= _invert_pivots(pivots)
        for index in range(self._column_count - 1, 0, -1):
            slopes[:index] -= multipliers[index, :index] * slopes[index]
        intercepts *= _invert_pivots(totals)
        intercepts -= np.einsum("isg,ig->sg", means, slopes)
        return solution

    def compute_fitted(self, weights: Floats, weighted_values: Floats) -> Floats:
        return self._matrix @ self.solve(weights, weighted_values)
