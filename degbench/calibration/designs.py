"""Designs like a contrast's own, at other sizes."""

from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from degbench.common.arrays import Ints
from degbench.common.streams import create_stream
from degbench.methods.model.linear_model import LinearModel, get_plain_model

_STREAM_KEY = "calibration designs"
VARIANT_COUNT = 5
"""Designs per size. Each needs some set-up, and they differ only in their covariates."""


class ResizedDesign(NamedTuple):
    model: LinearModel
    rows: Ints
    """For each sample, the contrast's sample whose covariates it has."""


class DesignSampler:
    """Resamples whole units, which are subjects if there are blocks, and otherwise samples."""

    def __init__(self, model: LinearModel, is_slope: bool = False) -> None:
        self.model = model
        self.units = np.arange(len(model.groups)) if model.blocks is None else model.blocks
        self._in_group = np.zeros((self.units.max() + 1, len(model.group_sizes)), bool)
        self._in_group[self.units, model.groups] = True
        self.unit_counts: tuple[int, ...] = tuple(self._in_group.sum(axis=0).tolist())
        self.min_size = 2
        if is_slope:  # its size is the total, and its ranges keep their proportions
            self.min_size = ceil(1.5 * len(self._in_group) / min(self.unit_counts))
            self.unit_counts = (len(self._in_group),)
        self._designs: dict[tuple[tuple[int, ...], int], ResizedDesign] = {}

    @cached_property
    def _unit_rows(self) -> list[Ints]:
        return np.split(
            np.argsort(self.units, kind="stable"), np.cumsum(np.bincount(self.units))[:-1]
        )

    def _choose_units(self, sizes: tuple[int, ...], variant: int) -> Ints:
        """Keep the proportions of the kinds of unit, such as pairs and unmatched samples."""
        rng, factors = create_stream(variant, _STREAM_KEY), np.divide(sizes, self.unit_counts)
        factors = np.broadcast_to(factors, self._in_group.shape[1])
        kinds, indices = np.unique(self._in_group, axis=0, return_inverse=True)
        members = [rng.permutation(np.flatnonzero(indices.ravel() == k)) for k in range(len(kinds))]
        counts = (
            round(len(m) * factors[kind].mean()) for m, kind in zip(members, kinds, strict=True)
        )
        units = np.concatenate(list(map(np.resize, members, counts, strict=True)))
        while (is_short := self._in_group[units].sum(axis=0) < 2).any():  # rounding took too many
            units = np.append(
                units, rng.choice(np.flatnonzero(self._in_group[:, is_short.argmax()]))
            )
        return units

    def _build_design(self, sizes: tuple[int, ...], variant: int) -> ResizedDesign:
        model = self.model
        if sizes == self.unit_counts:
            return ResizedDesign(model, np.arange(len(model.groups)))
        parts = [self._unit_rows[unit] for unit in self._choose_units(sizes, variant)]
        rows, blocks = np.concatenate(parts), np.repeat(range(len(parts)), list(map(len, parts)))
        order = np.argsort(model.groups[rows], kind="stable")
        rows, blocks = rows[order], blocks[order]
        if model.is_plain:
            return ResizedDesign(get_plain_model(*sizes), rows)
        resized = model.select_samples(rows)
        if model.blocks is None:
            return ResizedDesign(resized, rows)
        resized = replace(resized, blocks=blocks)
        if model.correlation is None:  # each new subject gets a column, in place of the old ones
            first_rows = np.array([part[0] for part in self._unit_rows])[self.units]
            varies = (model.design_matrix != model.design_matrix[first_rows]).any(axis=0)
            indicators = blocks[:, None] == np.arange(len(parts))
            resized = replace(
                resized,
                design_matrix=np.hstack([indicators, resized.design_matrix[:, varies]]),
                contrast_matrix=np.pad(model.contrast_matrix[varies], [(len(parts), 0), (0, 0)]),
            )
        return ResizedDesign(resized, rows)

    def get_design(self, sizes: tuple[int, ...], variant: int) -> ResizedDesign:
        """Return a design with about `sizes` units in the groups."""
        if (key := (sizes, variant)) not in self._designs:
            self._designs[key] = self._build_design(*key)
        return self._designs[key]
