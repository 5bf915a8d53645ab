"""Refuse designs whose effects cannot be estimated."""

import numpy as np
from numpy.typing import ArrayLike

from degbench.common.arrays import Floats, Ints
from degbench.common.errors import InputError, format_list
from degbench.design.covariates import Term
from degbench.methods.model.linear_model import LinearModel


def require_estimable(model: LinearModel, group_field: str, terms: list[Term]) -> None:
    """Raise if the design matrix is rank-deficient or leaves no residual degrees of freedom."""
    sample_count, coefficient_count = model.design_matrix.shape
    if coefficient_count >= sample_count:
        raise InputError(
            f"The design is saturated: '{group_field}' and {format_list(terms)} need "
            f"{coefficient_count} coefficients, so {sample_count} samples leave no residual "
            "degrees of freedom. Adjust for fewer fields, or for a number as FIELD:numeric."
        )
    boundaries = np.cumsum([1, *(term.columns.shape[1] for term in terms)])
    _, *term_columns, group_columns = np.hsplit(model.design_matrix, boundaries)
    columns = {group_field: group_columns}
    columns |= {t.field: block for t, block in zip(terms, term_columns, strict=True) if block.size}
    if not is_collinear(list(columns.values())):
        _check_random_blocks(model, group_field, terms)
        return
    # Reduce to a minimal collinear set, so that the message names only the terms involved.
    for name in reversed(list(columns)):
        others = [block for other, block in columns.items() if other != name]
        if others and is_collinear(others):
            del columns[name]
    names = [f"'{name}'" for name in columns]
    raise InputError(
        f"The design is confounded: the effects of {' and '.join(names)} cannot be separated in "
        f"these samples. Remove {names[-1]} from `adjust_for`, or select other samples. If it "
        "names subjects that were measured repeatedly, give it the type `:random`."
    )


def _check_random_blocks(model: LinearModel, group_field: str, terms: list[Term]) -> None:
    for term in terms:
        if term.type != "random" or term.codes is None:
            continue
        if np.bincount(term.codes).max() < 2:
            raise InputError(
                f"`adjust_for`: no two samples share their '{term.field}', so it is no random "
                "block. Remove it."
            )
        indicators = term.codes[:, None] == np.arange(term.codes.max() + 1)
        if np.allclose(model.basis @ (model.basis.T @ indicators), indicators):
            raise InputError(
                f"The design is confounded: '{group_field}' and the other terms already tell every "
                f"'{term.field}' apart, so the variation between them cannot be estimated. A "
                "random block needs several subjects in a group."
            )


def require_subjects(groups: Ints, labels: tuple[str, ...], terms: list[Term]) -> None:
    """Repeated measures of one subject cannot show how its group varies."""
    for term in terms:
        if term.type != "random" or term.codes is None:
            continue
        for group, label in enumerate(labels):
            if not np.ptp(term.codes[groups == group]):
                raise InputError(
                    f"`adjust_for`: all samples of '{label}' have one '{term.field}', but a random "
                    "block needs at least two of them in each group."
                )


def is_collinear(column_blocks: list[Floats]) -> bool:
    matrix = np.hstack(column_blocks, dtype=float)
    if not matrix.size:
        return False
    matrix -= matrix.mean(axis=0)  # projects out the intercept
    scales = np.abs(matrix).max(axis=0)
    return not scales.all() or np.linalg.matrix_rank(matrix / scales, rtol=1e-8) < matrix.shape[1]


def is_spanned(column: ArrayLike, others: Floats) -> bool:
    """Whether `column` is a combination of `others` and an intercept."""
    return not is_collinear([others]) and is_collinear([others, np.reshape(column, (-1, 1))])
