"""Each gene's true variances, as far as a contrast's residuals show them.

In a few samples, variances differ by chance alone. Taken as the truth, that would inflate even an
exact test on ideal data, so they and their ratios are shrunk to what chance does not explain.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.spec import ModelSpec
from degbench.methods.model.variance_components import simulate_dependence
from degbench.methods.numerics import variance_prior


def _shrink_fractions(spec: ModelSpec, variances: Floats, df: Floats) -> Floats:
    """Return each source's fraction of the sum of a gene's variances."""
    logs = np.log(variances) - variance_prior.compute_log_variance_bias(df)
    covariance = np.diag(variance_prior.trigamma(df / 2).mean(axis=1))
    if len(df) > 1 and (dependence := simulate_dependence(spec.model)):
        extra_mean, extra_covariance = dependence
        logs, covariance = logs - extra_mean[:, None], covariance + extra_covariance
    centring = np.eye(len(df)) - 1 / len(df)
    ratios = centring @ logs
    deviations = ratios - (typical := ratios.mean(axis=1, keepdims=True))
    squares = np.square(deviations).sum(axis=0)
    chance = (centring @ covariance).trace() + 2 * squares.std() / np.sqrt(squares.size)  # a margin
    shrinkage = np.sqrt(1 - chance / max(squares.mean(), chance, 1e-300))
    return softmax(typical + shrinkage * deviations, axis=0)


class VarianceModel:
    """Arrays cover all genes, and are meaningful at `usable_genes`."""

    def __init__(self, spec: ModelSpec, usable_genes: Ints) -> None:
        components = spec.components[0]
        self.by_source = components.squares / components.df
        self.observed = self.by_source.mean(axis=0)
        mean_df = np.round(len(components.df) ** 2 / (1 / components.df).sum(axis=0))
        df = np.where(self.observed > 0, np.maximum(mean_df, 1), 0)
        prior_df, prior = variance_prior.fit_prior(self.observed, df)
        self.moderated = variance_prior.moderate_variances(
            self.observed, df, np.array(prior_df), prior
        )
        self._df = np.minimum(df + prior_df, 1e6)
        self._fractions = np.full(self.by_source.shape, np.nan)
        self._fractions[:, usable_genes] = _shrink_fractions(
            spec, self.by_source[:, usable_genes], components.df[:, usable_genes]
        )

    def sample_variances(self, genes: Ints, rng: Generator) -> Floats:
        """Draw sources × genes from the posterior."""
        mean = self.moderated[genes] * self._df[genes] / rng.chisquare(self._df[genes])
        return len(self._fractions) * mean * self._fractions[:, genes]
