"""Adapts a user's function of one data set to a `Method`, which takes batches."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, overload

import numpy as np

from degbench.common.arrays import Floats
from degbench.common.errors import InputError, MethodError
from degbench.methods.method import Method, Scores
from degbench.methods.model.spec import ModelSpec

type UserFunction = Callable[[Any, Any], object]


class GroupSummary(NamedTuple):
    """One value per gene. The variance is unbiased, and NaN with fewer than two values."""

    n: Floats
    mean: Floats
    variance: Floats


class _Keywords(TypedDict, total=False):
    needs: Literal["summary", "values"]
    p_values: bool
    label: str
    citation: str


def _copy_arguments(spec: ModelSpec, needs: str, index: int) -> list[Any]:
    """Copy data set `index`, so that a function that mutates it cannot affect other methods."""
    if needs == "values":
        return [values[index].T.astype(float) for values in spec.group_values]
    return [
        GroupSummary(*(np.broadcast_to(x, spec.summaries.shape)[index].astype(float) for x in row))
        for row in ((group.count, group.mean, group.variance) for group in spec.summaries.groups)
    ]


def _validate_result(result: object, gene_count: int, has_p_values: bool) -> Floats:
    expected = "it must return " + ("a statistic and a p-value" if has_p_values else "one score")
    try:
        rows = np.array(result if has_p_values else [result], dtype=float)
    except TypeError, ValueError:
        raise MethodError(f"{expected} per gene, as arrays of {gene_count} numbers") from None
    if rows.shape != (1 + has_p_values, gene_count):
        raise MethodError(
            f"{expected} for each of the {gene_count} genes, but returned shape "
            f"{rows.shape[not has_p_values :]}; a score alone requires p_values=False"
        )
    if has_p_values and ((rows[1] < 0) | (rows[1] > 1)).any():
        raise MethodError("its p-values, the second result, are not all between 0 and 1")
    return rows


def _find_centre(scores: Floats, exchanged: Floats) -> float:
    """Return the score of no change: zero, unless exchanging the groups reverses the score."""
    centre = float(np.median([scores, exchanged]))
    is_reversed = (scores - centre) * (exchanged - centre) < 0
    return centre if is_reversed.mean() > 0.5 * np.mean(scores != centre) else 0


def _centre_scores(compute: Callable[[ModelSpec, int], Floats], spec: ModelSpec) -> Scores:
    """Give a score two comparable tails. `compute` exchanges the groups if its step is −1."""
    scores, exchanged = compute(spec, 1), compute(spec, -1)
    is_finite = np.isfinite(scores) & np.isfinite(exchanged)
    first, second = scores[is_finite], exchanged[is_finite]
    centre = _find_centre(first, second) if first.size else 0
    is_mirrored = np.allclose(
        first - centre, centre - second, 1e-5, 1e-9 * abs(first).max(initial=0)
    )
    first_ranks, second_ranks = (np.unique(x, return_inverse=True)[1] for x in (first, -second))
    if not is_mirrored and abs(first_ranks - second_ranks).max() <= 0.001 * first.size:
        # As for a ratio, the exchange only reverses the order, but the tails differ in length.
        return Scores(
            scores, centred=scores - exchanged, rescore=lambda s: compute(s, 1) - compute(s, -1)
        )
    return Scores(
        scores,
        centred=scores - centre,
        is_antisymmetric=is_mirrored,
        rescore=lambda permuted: compute(permuted, 1) - centre,
    )


@overload
def method(function: UserFunction, **keywords: Unpack[_Keywords]) -> Method: ...
@overload
def method(**keywords: Unpack[_Keywords]) -> Callable[[UserFunction], Method]: ...
def method(
    function: UserFunction | None = None,
    *,
    needs: Literal["summary", "values"] = "summary",
    p_values: bool = True,
    label: str = "",
    citation: str = "the user's own",
) -> Method | Callable[[UserFunction], Method]:
    """Declare `function(reference, test)` as a method, under the function's name.

    Each argument is a `GroupSummary` or, with `needs="values"`, a genes × samples array. It returns
    a signed statistic and a p-value per gene or, with `p_values=False`, the statistic alone.
    """
    if needs not in ("summary", "values"):
        raise InputError(f"'needs' must be 'summary' or 'values'; got {needs!r}")
    if function is None:
        return partial(method, needs=needs, p_values=p_values, label=label, citation=citation)

    def score_dataset(spec: ModelSpec, index: int, step: int) -> Floats:
        try:
            result = function(*_copy_arguments(spec, needs, index)[::step])
        except (Exception, SystemExit) as error:
            raise MethodError(f"it raised {type(error).__name__}: {error}") from error
        return _validate_result(result, spec.gene_count, p_values)

    def compute_results(spec: ModelSpec, step: int = 1) -> Floats:
        """`step` −1 exchanges the groups."""
        return np.stack([score_dataset(spec, i, step) for i in range(spec.batch_size)], axis=1)

    def score_batch(spec: ModelSpec) -> Scores:
        if not p_values:
            return _centre_scores(lambda data, step: compute_results(data, step)[0], spec)
        statistic, p_value = compute_results(spec)
        return Scores(statistic, tail=lambda: p_value, is_antisymmetric=False)

    update_wrapper(score_batch, function, ["__module__", "__qualname__"], [])
    score_batch.__name__ = function.__name__.lower()
    label, inputs = label or function.__name__, f"each group's {needs}"
    return Method(score_batch, label, citation, inputs, p_values, has_permutation_fdr=True)
