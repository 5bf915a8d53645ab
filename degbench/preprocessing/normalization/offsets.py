"""Estimate each sample's offset from the others, as a function of a gene's mean expression.

Within a group no gene differs, so all genes show the offset. Between groups, it is the mode of the
genes' differences: changed genes do not move a mode, even if all change in one direction.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats
from degbench.common.distributions import SD_PER_MAD, compute_sample_quantiles
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec

_PROBABILITIES = np.linspace(0.05, 0.95, 19).tolist()
_MIN_GENES, _MAX_GENES, _MAX_CELLS = 20, 12_000, 1_000_000
_GENES_PER_KNOT, _MAX_KNOTS, _EXTRAPOLATED_GENES = 250, 11, 6
_MIN_CURVE_RANGE = 2.5
_STIFF_QUANTILES = (0.05, 0.3, 0.6, 0.85)
_MAX_BEND = 0.7  # log2 units from the stiff curve, beyond which a gene has changed
_DAMPING = 5  # in genes: a knot that fewer support barely moves
_PRIOR_DF = 6
_BANDWIDTH = 1.0  # of the Gaussian kernel, in standard errors
_KERNEL_INEFFICIENCY = 1.6  # the variance of the mode over that of the mean, at that bandwidth


class GroupOffset(NamedTuple):
    relative_size: float
    """`size` over the scatter of the changes, at least their standard error; 0 if due to chance."""
    size: float
    """The root mean square offset from the reference, in log2 units."""
    quantile_distance: float
    """The root mean square difference between the two groups' quantiles."""
    agreement: float
    """The fraction of the genes whose change lies within two standard errors of the offset."""


@dataclass(frozen=True)
class Offsets:
    knots: Floats
    """Mean expressions. An offset is the natural cubic spline through its values there."""
    samples: Floats
    """Samples × knots, summing to zero over the samples."""
    sample_sd: float
    """The root mean square offset of a sample from its group, as far as its quantiles show it."""
    groups: GroupOffset
    """That of the group that lies furthest from the reference."""


def build_basis(levels: Floats, knots: Floats) -> Floats:
    """Return knots × genes: the weights of the natural cubic spline through values at `knots`."""
    if knots.size == 1:
        return np.ones((1, levels.size))
    x = (np.concatenate([knots, levels]) - knots[0]) / np.ptp(knots)
    ramps = np.maximum(x - x[: knots.size, None], 0)
    cubes = ramps * ramps * ramps
    terms = (cubes[:-1] - cubes[-1]) / (1 - x[: knots.size - 1, None])
    basis = np.vstack([np.ones_like(x), x, terms[:-1] - terms[-1]])
    return np.linalg.inv(basis[:, : knots.size]) @ basis[:, knots.size :]


def compute_levels(values: Floats) -> Floats:
    """The mean of each gene in samples × genes, or 0 if it has no values."""
    totals, counts = np.zeros((2, values.shape[1]))
    for sample in values:
        observed = ~np.isnan(sample)
        totals += np.where(observed, sample, 0)
        counts += observed
    return totals / np.maximum(counts, 1)


def _fit_curves(basis: Floats, targets: Floats, weights: Floats, ridge: float = 0) -> Floats:
    weighted = basis * weights
    return targets @ weighted.T @ np.linalg.pinv(weighted @ basis.T + ridge * np.eye(len(basis)))


def _choose_knots(levels: Floats, profiles: list[Floats], max_count: int) -> Floats:
    """In ratios and centred data a gene's mean reflects its change, so only a shift is fitted."""
    tail = min(_EXTRAPOLATED_GENES / levels.size, 0.02)
    low, high = np.quantile(levels, [tail, 1 - tail])
    is_flat = min(np.ptp(np.quantile(p, [0.05, 0.95])) for p in profiles) < _MIN_CURVE_RANGE
    count = 1 if is_flat else min(max(2, levels.size // _GENES_PER_KNOT), max_count)
    if count == 1 or low == high:
        return np.array([np.median(levels)])
    grid = np.linspace(tail, 1 - tail, count)
    return (np.quantile(levels, grid) + np.linspace(low, high, count)) / 2


def _shrink_variances(variances: Floats, df: Floats, levels: Floats) -> Floats:
    """Shrink towards the median of the genes at a similar level."""
    prior = np.empty_like(variances)
    for genes in np.array_split(np.argsort(levels), np.clip(levels.size // 100, 1, 20)):
        prior[genes] = np.median(variances[genes])
    prior /= (1 - 2 / (9 * np.median(df))) ** 3  # the median of χ² over its mean
    shrunken = (df * variances + _PRIOR_DF * prior) / (df + _PRIOR_DF)
    return np.maximum(shrunken, 0.01 * shrunken.mean() + 1e-12)


def _fit_sample_curves(values: Floats, means: Floats, basis: Floats, levels: Floats) -> Floats:
    """Huber regression of one group's deviations from its `means`; a missing cell has no weight."""
    deviations, df = values - means, np.maximum(np.isfinite(values).sum(axis=0) - 1.0, 1)
    curves = np.zeros((len(values), len(basis)))
    for _ in range(3):
        residuals = np.nan_to_num(deviations - curves @ basis, copy=False)
        variances = _shrink_variances(np.einsum("sg,sg->g", residuals, residuals) / df, df, levels)
        limit = 2.5 * np.sqrt(variances)
        curves += _fit_curves(basis, np.clip(residuals, -limit, limit), 1 / variances)
    return curves - curves.mean(axis=0)


def _find_peak(residuals: Floats, errors: Floats) -> tuple[float, float]:
    """Return the height and location of the highest kernel density of the `residuals`."""
    step = max(1, residuals.size // 3000)
    residuals, errors = residuals[::step], errors[::step]
    grid = np.quantile(residuals, np.linspace(0.05, 0.95, 37))
    densities = np.exp(-0.5 * ((residuals - grid[:, None]) / errors) ** 2).sum(axis=1)
    return densities.max(), grid[densities.argmax()]


def _fit_stiff_curve(changes: Floats, errors: Floats, levels: Floats, at: Floats) -> Floats:
    """Return, `at` some levels, a curve of least absolute deviations moved to the peak."""
    knots = np.unique(np.quantile(levels, _STIFF_QUANTILES)) if at.size > 1 else at
    basis, residuals = build_basis(levels, knots), errors
    for _ in range(8):
        curve = _fit_curves(basis, changes, 1 / (errors * np.maximum(abs(residuals), errors / 2)))
        residuals = changes - curve @ basis
    (height, shift), (flat_height, flat_shift) = (
        _find_peak(x, errors) for x in (residuals, changes)
    )
    # If about half of the genes change, a median falls between them and the rest.
    is_flat = flat_height > height
    return np.full(at.size, flat_shift) if is_flat else curve @ build_basis(at, knots) + shift


def _compute_scatter(z: Floats) -> float:
    """The SD of a peak at 0, at least 1. Its narrower side is free of one-sided changes."""
    sides = (np.median(abs(z[mask])) for mask in (z >= 0, z <= 0) if mask.any())
    return max(1.0, SD_PER_MAD * float(min(sides)))


def _fit_mode_curve(start: Floats, changes: Floats, errors: Floats, basis: Floats) -> Floats:
    """Follow the densest changes. A flexible `start` would follow brightest genes that all rise."""
    curve, residuals = start, changes - start @ basis
    scatter, precisions = _compute_scatter(residuals / errors), 1 / errors**2
    damping = _DAMPING * float(np.median(precisions))
    precisions *= abs(residuals) < np.maximum(_MAX_BEND, 1.5 * scatter * errors)
    final = max(_BANDWIDTH, scatter / 2)
    for bandwidth in (*np.linspace(1.5 * scatter, final, 5), *[final] * 12):
        weights = precisions * np.exp(-0.5 * (residuals / errors / bandwidth) ** 2)
        curve = curve + _fit_curves(basis, residuals, weights, damping)
        residuals = changes - curve @ basis
    return curve


def _select_genes(values: Floats, is_censored: Bools, model: LinearModel) -> Floats:
    """Copy an even subset of the genes that are measured in most samples of every group."""
    count = max(min(_MAX_GENES, _MAX_CELLS // len(values)), 8 * _GENES_PER_KNOT)
    candidates = np.flatnonzero(~is_censored)
    subset = values[:, candidates[:: max(1, -(-candidates.size // count))]]
    groups = np.split(np.isfinite(subset), np.cumsum(model.group_sizes[:-1]))
    completeness = np.min([observed.mean(axis=0) for observed in groups], axis=0)
    threshold = min(0.8, np.median(completeness)) if completeness.size else 0
    return np.ascontiguousarray(subset[:, (completeness >= threshold) & (completeness > 0)])


def _compute_rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _measure_offset(
    offsets: Floats, changes: Floats, errors: Floats, knot_count: int, quantile_changes: Floats
) -> GroupOffset:
    z = (changes - offsets) / errors
    scatter = _compute_scatter(z)
    relative_size = _compute_rms(offsets / errors) / scatter
    chi_square = z.size * relative_size**2 / _KERNEL_INEFFICIENCY
    is_real = chi_square > knot_count + 6 * np.sqrt(2 * knot_count)
    distance, agreement = _compute_rms(quantile_changes), float(np.mean(abs(z) < 2))
    return GroupOffset(relative_size if is_real else 0, _compute_rms(offsets), distance, agreement)


def estimate_offsets(
    values: Floats, is_censored: Bools, model: LinearModel, allow_curves: bool
) -> Offsets | None:
    """`values` is samples × genes. None if too few genes are measured and not censored."""
    subset = _select_genes(values, is_censored, model)
    if subset.shape[1] < _MIN_GENES:
        return None
    levels, groups = compute_levels(subset), np.split(subset, np.cumsum(model.group_sizes[:-1]))
    quantiles = [compute_sample_quantiles(group, _PROBABILITIES)[0].T for group in groups]
    typical = np.array([np.nanmean(part, axis=0) for part in quantiles])
    profiles = list(map(compute_levels, groups))
    knots = _choose_knots(levels, profiles, _MAX_KNOTS if allow_curves else 1)
    basis = build_basis(levels, knots)
    curves = np.vstack(
        [_fit_sample_curves(*pair, basis, levels) for pair in zip(groups, profiles, strict=True)]
    )
    subset -= (within := curves @ basis)
    deviations = np.nan_to_num(np.vstack(quantiles) - typical[model.groups])
    sample_sd = min(_compute_rms(within), _compute_rms(deviations))
    sample_sd *= np.sqrt(len(subset) / (len(subset) - len(groups)))

    spec = ModelSpec(groups, model, MethodOptions())
    contrasts = [spec.select_pair(0, group).contrast_fit for group in range(1, len(groups))]
    variances, df = contrasts[0].variance[0], np.broadcast_to(contrasts[0].df[0], levels.shape)
    is_usable = np.isfinite([variances, *(c.estimate[0] for c in contrasts)]).all(axis=0)
    if is_usable.sum() < _MIN_GENES:
        return None
    variances = _shrink_variances(*(x[is_usable] for x in (variances, df, levels)))
    basis, group_offsets = basis.compress(is_usable, axis=1), []
    for group, contrast in enumerate(contrasts, 1):
        changes = contrast.estimate[0, is_usable]
        errors = np.sqrt(
            variances * np.broadcast_to(contrast.unscaled_variance[0], levels.shape)[is_usable]
        )
        start = _fit_stiff_curve(changes, errors, levels[is_usable], knots)
        curves[model.groups == group] += (curve := _fit_mode_curve(start, changes, errors, basis))
        quantile_changes = typical[group] - typical[0]
        group_offsets.append(
            _measure_offset(curve @ basis, changes, errors, knots.size, quantile_changes)
        )
    return Offsets(knots, curves - curves.mean(axis=0), sample_sd, max(group_offsets))


def tabulate_offsets(offsets: Offsets, samples: pd.DataFrame, is_removed: bool) -> pd.DataFrame:
    """Return a row per row of `samples` and knot."""
    table = samples.iloc[np.repeat(np.arange(len(samples)), offsets.knots.size)]
    return table.reset_index(drop=True).assign(
        mean_expression=np.tile(offsets.knots, len(samples)),
        offset=offsets.samples.ravel(),
        removed=is_removed,
    )
