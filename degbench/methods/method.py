"""`Method`, a statistic with its metadata, and `Scores`, its result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy.special import fdtrc

from degbench.common.arrays import Floats
from degbench.common.errors import MethodError
from degbench.methods import OPTIONAL_METHODS
from degbench.methods.model.linear_model import ModelFit
from degbench.methods.model.spec import ModelSpec
from degbench.methods.numerics.t_tail import compute_t_p_values


@dataclass(frozen=True)
class Scores:
    """A method's results, each data sets × genes or broadcastable to that."""

    statistic: Floats
    df: Floats | None = None
    """Without `tail`, p-values come from the t distribution with these degrees of freedom."""
    tail: Callable[[], Floats] | None = None
    """Computes p-values that are not a t tail. It is called on first use of `p_value`."""
    estimate: Floats | None = None
    standard_error: Floats | None = None
    centred: Floats | None = None
    """Replaces `statistic` in `signed`, if that is not signed and centred on zero."""
    is_antisymmetric: bool = True
    """Whether exchanging the groups negates `signed`, which halves the permutations to score."""
    rescore: Callable[[ModelSpec], Floats] | None = None
    """Computes the statistic under permutation, if that keeps a fitted parameter fixed."""
    parameters: dict[str, Floats] = field(default_factory=dict)

    @property
    def signed(self) -> Floats:
        return self.statistic if self.centred is None else self.centred

    @cached_property
    def p_value(self) -> Floats | None:
        if self.tail is not None:
            with np.errstate(all="ignore"):
                return self.tail()
        return None if self.df is None else compute_t_p_values(self.statistic, self.df)

    def to_columns(self) -> dict[str, Floats]:
        """Return the results of a single data set, NaN where the method gives none."""
        score = self.statistic[0]
        missing = np.full_like(score, np.nan)
        df = missing if self.df is None else np.where(np.isnan(score), np.nan, self.df[0])
        p_value = missing if self.p_value is None else self.p_value[0]
        return {"statistic": score, "df": df, "p_value": p_value}


def compute_t_scores(
    estimate: Floats, squared_error: Floats, df: Floats, **parameters: Floats
) -> Scores:
    """Return a t test's scores, NaN where the standard error is zero."""
    error = np.sqrt(squared_error)
    error[error == 0] = np.nan
    return Scores(estimate / error, df, None, estimate, error, parameters=parameters)


def compute_f_scores(fit: ModelFit, wald_statistic: Floats, df: Floats) -> Scores:
    """Test all contrasts jointly. `df` is the denominator's; `estimate` is the largest contrast."""
    f = wald_statistic / (count := fit.estimates.shape[-1])
    return Scores(f, df, partial(fdtrc, count, np.minimum(df, 1e15), f), fit.largest_estimate)


@dataclass(frozen=True)
class Method:
    score: Callable[[ModelSpec], Scores]
    label: str
    citation: str
    needs: str = "means and variances"
    gives_p_values: bool = True
    fits_covariates: bool = False
    """It tests one contrast of any linear model."""
    has_permutation_fdr: bool = False
    """It is listed in the table of permutation FDRs although it has p-values."""
    has_discrete_p_values: bool = False
    """Its p-values are fractions of the permutations, so the sample size bounds them below."""
    supports_several_contrasts: bool = False
    supports_random_blocks: bool = True
    has_fast_refit: bool = False
    """Given a plain model's moments it takes milliseconds, so one refit per sample is cheap."""
    needs_counts: bool = False
    is_expensive: bool = False
    """It takes seconds, which rules out calibration and one refit per sample."""
    caveat: str = ""

    @property
    def name(self) -> str:
        return self.score.__name__

    @property
    def runs_by_default(self) -> bool:
        return self.name not in OPTIONAL_METHODS

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy by reference, like the function that it replaces in its module."""
        return resolve_name, (f"{self.score.__module__}:{self.score.__qualname__}",)

    def __deepcopy__(self, _memo: object) -> Method:
        return self

    def get_unsupported_reason(self, spec: ModelSpec) -> str:
        """Return a clause whose subject is the method; blank if it supports `spec`."""
        model = spec.model
        if self.needs_counts and not spec.counts:
            return "needs sequencing counts, and these values are not counts"
        if model.correlation is not None and not self.supports_random_blocks:
            return "cannot test a model with a random block"
        if model.contrast_count > 1:
            return "" if self.supports_several_contrasts else "cannot test three or more groups"
        is_supported = self.fits_covariates or model.is_two_group
        return "" if is_supported else "cannot test a slope or an interaction"

    def supports_model(self, spec: ModelSpec) -> bool:
        return not self.get_unsupported_reason(spec)

    def ignores_covariates(self, spec: ModelSpec) -> bool:
        return spec.model.has_covariates and not self.fits_covariates

    @np.errstate(all="ignore")  # ineligible genes are carried as NaN
    def __call__(self, spec: ModelSpec) -> Scores:
        if reason := self.get_unsupported_reason(spec):
            raise MethodError(f"it {reason}")
        return self.score(spec)


def declare_method(label: str, citation: str, **attributes: Any) -> Callable[..., Method]:
    """Declare a function of a `ModelSpec` as a method, under the function's name."""
    return partial(Method, label=label, citation=citation, **attributes)
