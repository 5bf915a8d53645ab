"""Add known changes to null values."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.counts import Counts
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec


def thin_counts(counts: Floats, changes: Floats, rng: Generator, depth: float = 1) -> Floats:
    """Give samples × genes of whole counts the log2 `changes`, by binomial thinning (Gerard 2020).

    Every sample also keeps only the fraction `depth` of its reads.
    """
    probabilities = depth * np.exp2(changes - changes.max(axis=0))
    return rng.binomial(counts.astype(np.int64), probabilities).astype(float)


def plant_changes(
    values: Floats,
    model: LinearModel,
    fold_changes: Sequence[float],
    count: int,
    rng: Generator,
    span: float = 1,
) -> None:
    """Change the first `count` genes of samples × genes in place, with random signs.

    The genes take `fold_changes` cyclically. A slope has the change over `span` units. Of
    several groups, a random one changes.
    """
    changes = np.resize(np.log2(sorted(fold_changes)), count) * rng.choice((-1, 1), count)
    if model.contrast_count > 1:
        effects = model.groups[:, None] == rng.integers(len(model.group_sizes), size=count)
    else:
        tested = model.design_matrix @ model.contrast_matrix
        effects = (tested - tested.min()) / span
    values[:, :count] += effects * changes


def build_planted_spec(
    values: Floats,
    changes: Floats,
    model: LinearModel,
    options: MethodOptions,
    rng: Generator,
    counts: Counts | None,
    rows: Ints,
    depth: float = 1,
) -> ModelSpec:
    """Give null log2 `values` the `changes`, both samples × genes.

    With `counts`, the values become reads at the depths of its samples `rows`, and are thinned.
    """
    if counts is None:
        return ModelSpec.from_matrix(values + changes, model, options)
    reads = thin_counts(counts.convert_from_log_cpm(values, rows), changes, rng, depth)
    reads[:, -1] += ~reads.any(axis=1)  # a library without reads has no size
    return ModelSpec.from_counts(reads, model, options)
