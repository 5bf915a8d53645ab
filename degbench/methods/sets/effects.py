"""Rotate each gene's values into the tested effect and independent residual effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.numerics.across_genes import split_range
from degbench.methods.numerics.t_tail import compute_t_p_values
from degbench.methods.numerics.variance_prior import fit_prior, moderate_variances

_TILE_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Effects:
    values: Floats
    """Genes × effects: the tested one, then one for each residual degree of freedom."""
    estimates: Floats

    @property
    def df(self) -> int:
        return self.values.shape[1] - 1

    @cached_property
    def variances(self) -> Floats:
        return np.einsum("gk,gk->g", self.values[:, 1:], self.values[:, 1:]) / self.df

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        df, variance = fit_prior(self.variances, np.full(len(self.values), float(self.df)))
        return np.array(df), variance

    @cached_property
    def z_scores(self) -> Floats:
        """The normal deviates with the tail probabilities of limma's moderated t."""
        variances = moderate_variances(self.variances, np.array(self.df), *self.prior)
        t = self.values[:, 0] / np.sqrt(variances)
        df = np.array(min(self.df + self.prior[0], self.df * len(t)), float)
        # This upper bound (Wallace 1959) is close where the tail underflows.
        bound = np.sqrt(df * np.log1p(t * t / df))
        return np.copysign(np.fmin(-ndtri(compute_t_p_values(t, df) / 2), bound), t)


def _rotate_values(designs: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return Qᵀy and R's last pivot, for a stack of designs and one of samples × genes.

    The Householder reflections are applied together, as Q itself is samples × samples per design.
    """
    packed, scales = np.linalg.qr(designs, "raw")
    column_count = designs.shape[-1]
    reflectors = np.triu(packed, 1) + np.eye(*packed.shape[1:])
    coupling = np.eye(column_count) + scales[..., None] * np.tril(reflectors @ reflectors.mT, -1)
    steps = np.linalg.inv(coupling) @ (scales[..., None] * (reflectors @ values))
    return values - reflectors.mT @ steps, packed[:, -1, column_count - 1]


def compute_effects(
    model: LinearModel, values: Floats, weights: Floats | None = None, order: Ints | None = None
) -> Effects:
    """`values` and `weights` are samples × genes, and complete. `model` tests one coefficient.

    The residual effects depend on the `order` of the samples, and on that of the design's columns.
    """
    design = model.design_matrix[:, np.argsort(model.contrast_matrix[:, 0] != 0, kind="stable")]
    (sample_count, column_count), gene_count = design.shape, values.shape[1]

    def whiten_rows(array: Floats) -> Floats:
        flat = model.correlate_noise(array.reshape(sample_count, -1), -1)
        rows = flat if order is None else flat[order]
        return rows.reshape(array.shape).swapaxes(0, 1)

    effects = np.empty((gene_count, sample_count - column_count + 1))
    estimates = np.empty(gene_count)
    # A tile of unweighted genes shares one decomposition, which must stay a small part of its work.
    step = max(_TILE_CELLS // sample_count, 20 * column_count)
    for tile in split_range(
        gene_count, step if weights is None else 1 + _TILE_CELLS // design.size
    ):
        designs, stack = design[:, None], values[:, None, tile]
        if weights is not None:
            roots = np.sqrt(weights[:, tile, None])
            designs, stack = designs * roots, values[:, tile, None] * roots
        rotated, pivots = _rotate_values(whiten_rows(designs), whiten_rows(stack))
        effects[tile] = rotated[:, column_count - 1 :].mT.reshape(-1, effects.shape[1])
        estimates[tile] = effects[tile, 0] / pivots
        effects[tile, 0] *= np.sign(pivots)
    return Effects(effects, estimates)
