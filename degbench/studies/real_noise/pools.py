"""Null data sets and designs, drawn from pools of like samples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from degbench.common.arrays import Floats, Ints
from degbench.common.streams import create_stream
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.slope_ranges import split_amounts
from degbench.methods.model.spec import ModelSpec

_MAX_DRAWN_FRACTION = 0.8
_COVARIATE_SETS, _STREAM_KEY = 10, "noise benchmark covariates"


class Layout(NamedTuple):
    design: str
    """One of `settings.studies.DesignName`."""
    sizes: tuple[int, ...]
    pools: tuple[int, ...]
    """The pool of each group."""

    def fits_pools(self, pool_sizes: Sequence[int]) -> bool:
        """Across pools, each pool's mean stands for the truth, so much of it must stay undrawn."""
        if self.design == "adjusted" and sum(self.sizes) <= 4:  # no residual df
            return False
        drawn = np.bincount(self.pools, self.sizes, len(pool_sizes))
        fraction = _MAX_DRAWN_FRACTION if len(set(self.pools)) > 1 else 1
        return bool((drawn <= fraction * np.array(pool_sizes)).all())

    def build_model(self, rng: Generator) -> LinearModel:
        variant = int(rng.integers(_COVARIATE_SETS)) if self.design == "adjusted" else 0
        return _get_model(self.design, self.sizes, variant)


@lru_cache(maxsize=1024)  # methods cache what depends on the model alone
def _get_model(design: str, sizes: tuple[int, ...], variant: int) -> LinearModel:
    groups = np.repeat(np.arange(len(sizes)), sizes)
    match design:
        case "adjusted":
            batches = np.concatenate([np.arange(size) % 2.0 for size in sizes])
            amounts = create_stream(variant, _STREAM_KEY).normal(size=len(groups))
            return LinearModel.from_groups(groups, np.column_stack([batches, amounts]))
        case "slope":
            amounts = (np.geomspace(1, 11, len(groups)) - 1) / 10  # skewed, as doses are
            return LinearModel.from_columns(split_amounts(amounts), None, amounts)
        case "interaction":
            main_effects = np.column_stack(np.divmod(groups, 2))
            return LinearModel.from_columns(groups, main_effects, 1.0 * (groups == 3))
    return LinearModel.from_groups(groups)


def draw_null_values(
    pools: ModelSpec, layout: Layout, genes: Ints, rng: Generator
) -> tuple[Floats, Ints]:
    """Return samples × genes without a true change, and the samples' indices in `pools`.

    Each group of `pools` is a pool.
    """
    owners = np.repeat(layout.pools, layout.sizes)
    values, used = np.empty((len(owners), len(genes))), np.unique(owners)
    indices = np.empty_like(owners)
    means = np.array([pools.summaries.groups[pool].mean[0, genes] for pool in used])
    for pool, mean in zip(used, means, strict=True):
        size, count = pools.group_sizes[pool], np.count_nonzero(owners == pool)
        rows = rng.choice(size, count, replace=False)
        deviations = pools.group_values[pool][0][np.ix_(rows, genes)] - mean
        if len(used) > 1:  # undo the finite-population correction of the drawn mean
            drawn_mean = np.nansum(deviations, axis=0) / np.isfinite(deviations).sum(axis=0)
            deviations += drawn_mean * ((1 - count / size) ** -0.5 - 1)
        values[owners == pool] = deviations + means.mean(axis=0)
        indices[owners == pool] = rows + sum(pools.group_sizes[:pool])
    return values, indices
