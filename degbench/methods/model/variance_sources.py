"""Assign a model's residuals to sources of variance, each of which has a variance of its own."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Floats, Ints
from degbench.methods.model.linear_model import LinearModel

MIN_DF, _MAX_SOURCES = 0.25, 6


class Sources(NamedTuple):
    """Each sample's index of a source."""

    own: Ints
    """For its residual or, with random blocks, the residual's deviation from its block's mean."""
    between: Ints | None
    """With random blocks, for that mean."""

    @property
    def source_count(self) -> int:
        return 1 + int(max(self.own.max(), 0 if self.between is None else self.between.max()))


def _compute_df(model: LinearModel) -> tuple[Floats, Floats]:
    """Return each sample's residual df within its random block (or in all), and between blocks."""
    if model.correlation is None:
        return 1 - np.square(model.basis).sum(axis=1), np.zeros(len(model.groups))
    stratum, basis = model.layout[0], model.whitened_basis
    fractions, means = 1 / np.bincount(stratum)[stratum], model.average_strata(basis)
    within = 1 - fractions - np.square(basis - means).sum(axis=1)
    return within, fractions - np.square(means).sum(axis=1)


def _merge_sources(keys: Ints, df: Floats, limit: int) -> Ints:
    """Merge the sources that have no residuals into the largest, and then the smallest ones."""
    keys = np.unique(keys, return_inverse=True)[1]
    while keys.any():
        order = np.argsort((totals := np.bincount(keys, df)).round(8), kind="stable")
        if totals[order[0]] >= MIN_DF and len(order) <= limit:
            break
        target = order[-1] if totals[order[0]] < MIN_DF else order[1]
        keys = np.unique(np.where(keys == order[0], target, keys), return_inverse=True)[1]
    return keys


@lru_cache(maxsize=128)
def assign_sources(model: LinearModel) -> Sources:
    """A sample's source is its group's. Blocks' means go by the groups that the block holds."""
    classes = (
        model.groups if model.variance_classes is None else model.variance_classes[model.groups]
    )
    own_df, between_df = _compute_df(model)
    if model.blocks is None:
        return Sources(_merge_sources(classes, own_df, _MAX_SOURCES), None)
    has_class = np.zeros((model.blocks.max() + 1, classes.max() + 1), bool)
    has_class[model.blocks, classes] = True
    kinds = np.unique(has_class, axis=0, return_inverse=True)[1].ravel()[model.blocks]
    # The two residuals of a pair mirror each other, so they cannot tell its groups apart.
    is_mixed_pair = ((np.bincount(model.blocks) == 2) & (has_class.sum(axis=1) == 2))[model.blocks]
    own = _merge_sources(np.where(is_mixed_pair, -1 - kinds, classes), own_df, _MAX_SOURCES)
    if model.correlation is None:
        return Sources(own, None)
    between = _merge_sources(kinds, between_df, 4)
    if min(own_df.sum(), between_df.sum()) < MIN_DF:
        return Sources(0 * own, 0 * own)
    return Sources(own, own.max() + 1 + between)
