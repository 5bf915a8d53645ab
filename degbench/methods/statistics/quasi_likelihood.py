"""The negative-binomial quasi-likelihood F test (Lund et al. 2012)."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from degbench.common.arrays import Floats
from degbench.methods.method import Scores, declare_method
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import require_genes
from degbench.methods.numerics.dispersion import fit_dispersions
from degbench.methods.numerics.negative_binomial import (
    POISSON_DISPERSION,
    compute_deviance,
    find_structural_zeros,
    fit_coefficients,
    fit_means,
)
from degbench.methods.numerics.variance_prior import MIN_TREND_GENES, fit_prior, moderate_variances
from degbench.methods.numerics.weighted_design import WeightedDesign

_FOLD_CHANGE_PRIOR_COUNT = 0.125


def get_arrays(spec: ModelSpec) -> tuple[WeightedDesign, Floats, Floats]:
    """Return the design, whose last columns are the contrasts, the counts and the library sizes."""
    assert spec.counts
    design = WeightedDesign(*spec.model.layout[:2])
    return design, spec.counts.values, spec.counts.library_sizes[:, None]


def compute_scores(spec: ModelSpec, dispersion: Floats, abundance: Floats) -> Scores:
    """Test the contrasts, given each gene's `dispersion` and `abundance`."""
    design, counts, sizes = get_arrays(spec)
    contrast_count, scales = spec.model.contrast_count, spec.model.layout[2]
    null_design = design.drop_last_columns(contrast_count)

    def compare_fits(counts: Floats, dispersion: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Return the full fit's means and deviance, and the rise in deviance under the null."""
        means, null_means = (fit_means(x, counts, sizes, dispersion) for x in (design, null_design))
        deviance, null = (compute_deviance(counts, x, dispersion) for x in (means, null_means))
        return means, deviance, np.maximum(null - deviance, 0)

    means, deviance, rise = compare_fits(counts, dispersion)
    *_, df = find_structural_zeros(design, counts, means)
    variance = deviance / np.where(df > 0, df, np.inf)
    prior_df, prior_variance = fit_prior(variance, df, abundance)
    posterior = moderate_variances(variance, df, np.array(prior_df), prior_variance)
    total_df = np.minimum(
        df + prior_df, spec.gene_count * (len(counts) - spec.model.basis.shape[1])
    )
    f = rise / contrast_count / posterior

    def compute_p_values() -> Floats:
        """No gene is more significant than under Poisson noise, if its variance is below that."""
        p_values = fdtrc(contrast_count, total_df, f)
        is_bounded = posterior * (1 + dispersion * means.min(axis=0)) < 1
        *_, poisson_rise = compare_fits(counts[:, is_bounded], POISSON_DISPERSION)
        bounds = chdtrc(contrast_count, poisson_rise)
        p_values[is_bounded] = np.maximum(p_values[is_bounded], bounds)
        return p_values[None]

    coefficients = fit_coefficients(design, counts, sizes, dispersion, _FOLD_CHANGE_PRIOR_COUNT)
    changes = coefficients[-contrast_count:] / scales[:, None]
    estimate = np.take_along_axis(changes, abs(changes).argmax(axis=0, keepdims=True), axis=0)
    statistic = np.copysign(np.sqrt(f), estimate) if contrast_count == 1 else f[None]
    parameters = {
        "d0": np.array([[prior_df]]),
        "deviance": deviance[None],
        "residual_df": df[None],
        "posterior_variance": posterior[None],
    }
    return Scores(statistic, total_df[None], compute_p_values, estimate, parameters=parameters)


@declare_method(
    "Quasi-likelihood",
    "Lund et al. 2012",
    needs="counts",
    needs_counts=True,
    fits_covariates=True,
    supports_several_contrasts=True,
    supports_random_blocks=False,
)
def quasi_likelihood(spec: ModelSpec) -> Scores:
    require_genes(spec.gene_count, MIN_TREND_GENES, "with a residual variance")
    fit = fit_dispersions(*get_arrays(spec))
    return compute_scores(spec, fit.trended, fit.abundance)
