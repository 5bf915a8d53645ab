"""DESeq2's Wald test (Love et al. 2014), computed by the optional library PyDESeq2."""

import warnings

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods.method import Scores, declare_method
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.across_genes import require_genes
from degbench.methods.numerics.variance_prior import MIN_TREND_GENES


def _standardize_design(model: LinearModel) -> tuple[Floats, Floats]:
    """Return the design and contrast with numeric columns centred and scaled.

    PyDESeq2 bounds and penalises the coefficients, so a covariate's units would change the fit.
    """
    design = model.design_matrix
    is_numeric = ~np.isin(design, (0, 1)).all(axis=0) & (np.ptp(design, axis=0) > 0)
    scales = np.where(is_numeric, design.std(axis=0), 1)
    return (design - is_numeric * design.mean(axis=0)) / scales, model.contrast_matrix[
        :, 0
    ] / scales


def _run_wald_test(counts: Floats, design: Floats, contrast: Floats) -> Floats:
    """Return the rows z, log2 fold change, standard error and p-value."""
    import pandas as pd

    try:
        from pydeseq2.dds import DeseqDataSet
        from pydeseq2.ds import DeseqStats
    except ImportError as error:
        raise MethodError(
            "it needs the library PyDESeq2; on Python 3.14, install the extra `degbench[deseq2]`"
        ) from error

    design_frame = pd.DataFrame(design).rename(index=str, columns=str)
    dataset = DeseqDataSet(
        counts=pd.DataFrame(counts).rename(index=str, columns=str),
        metadata=design_frame[[]],
        design=design_frame,
        # The median of ratios needs a gene without zeros.
        size_factors_fit_type="ratio" if counts.all(axis=0).any() else "poscounts",
        refit_cooks=False,
        n_cpus=1,
        quiet=True,
    )
    dataset.deseq2()
    test = DeseqStats(
        dataset, contrast, cooks_filter=False, independent_filter=False, n_cpus=1, quiet=True
    )
    test.summary()
    return test.results_df[["stat", "log2FoldChange", "lfcSE", "pvalue"]].to_numpy(float).T


@declare_method(
    "DESeq2",
    "Love et al. 2014; Muzellec et al. 2023",
    needs="counts",
    needs_counts=True,
    fits_covariates=True,
    supports_random_blocks=False,
    is_expensive=True,
    caveat="PyDESeq2 can give larger fold changes than R's DESeq2 to genes with many zeros.",
)
def deseq2(spec: ModelSpec) -> Scores:
    assert spec.counts
    counts, rank = spec.counts.values.round(), spec.model.basis.shape[1]
    require_genes(np.count_nonzero(counts.any(axis=0)), MIN_TREND_GENES, "with reads")
    if rank == len(counts):
        raise MethodError("the design leaves no residual degrees of freedom")
    if rank < spec.model.design_matrix.shape[1]:
        raise MethodError("it requires a design matrix with linearly independent columns")
    with warnings.catch_warnings(action="ignore"):
        results = _run_wald_test(counts, *_standardize_design(spec.model))
    z, estimate, standard_error, p_value = results[:, None]
    return Scores(z, np.full((1, 1), np.inf), lambda: p_value, estimate, standard_error)
