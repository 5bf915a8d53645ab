"""`score_genes`: one method on two arrays."""

import warnings
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, MethodError
from degbench.methods.method import Method
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.registry import get_method

_MAX_LOG_VALUE = 100


def _convert_values(values: ArrayLike | pd.DataFrame, name: str) -> Floats:
    try:
        if isinstance(values, pd.DataFrame):
            array = values.to_numpy(dtype=float, na_value=np.nan)
        else:
            array = np.ma.filled(np.asanyarray(values, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"'{name}' must contain numbers only: {error}") from None
    if array.ndim != 2 or len(array) < 1 or array.shape[1] < 2:
        raise InputError(f"'{name}' must be genes × two or more samples; got shape {array.shape}")
    return np.asarray(array).T


def _get_gene_index(reference: object, test: object) -> pd.Index | None:
    indexes = [part.index for part in (reference, test) if isinstance(part, pd.DataFrame)]
    if indexes and not indexes[0].equals(indexes[-1]):
        raise InputError("'reference' and 'test' must list the same genes in the same order")
    return indexes[0] if indexes else None


def score_genes(
    reference: ArrayLike | pd.DataFrame,
    test: ArrayLike | pd.DataFrame,
    method: str | Method = "limma",
    seed: int = 0,
    permutations: int = 200,
) -> pd.DataFrame:
    """Score each gene's difference between two groups: test minus reference.

    `reference` and `test` are genes × samples on a log scale, with NaN for missing values.
    `seed` and `permutations` affect only SAM.

    Returns a frame in input order with `difference`, `statistic`, `df` and `p_value`. A value that
    the method does not define for a gene is NaN. Raises `InputError` for invalid input.
    """
    method = method if isinstance(method, Method) else get_method(method)
    for name, value, minimum in (("seed", seed, 0), ("permutations", permutations, 2)):
        if not (isinstance(value, Integral) and value >= minimum):
            raise InputError(f"'{name}' must be an integer of at least {minimum}; got {value!r}")
    groups = _convert_values(reference, "reference"), _convert_values(test, "test")
    reference_count, test_count = groups[0].shape[1], groups[1].shape[1]
    if reference_count != test_count:
        raise InputError(f"'reference' has {reference_count} genes and 'test' has {test_count}")
    gene_index = _get_gene_index(reference, test)
    spec = ModelSpec.from_groups(*groups, options=MethodOptions(permutations, seed))
    moments = spec.summaries.groups
    # An infinite value shows in the moments, which saves a pass over the data.
    if any(np.isinf(x.shift).any() or np.isinf(x.total_of_squares).any() for x in moments):
        raise InputError("the values contain infinities; floor zeros before the log, or use NaN")
    if np.count_nonzero(moments[0].shift > _MAX_LOG_VALUE) > spec.gene_count / 10:
        message = f"over 10% of the genes exceed {_MAX_LOG_VALUE}; values must be on a log scale"
        warnings.warn(message, stacklevel=2)
    try:
        scores = method(spec)
    except MethodError as error:
        raise InputError(f"{method.name} cannot run on these data: {error}") from None
    columns = {"difference": spec.summaries.difference[0], **scores.to_columns()}
    return pd.DataFrame(columns, index=gene_index)
