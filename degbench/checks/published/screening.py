"""Shortlist the dropped or relabelled samples that could explain a table, on a few of its rows.

The values keep the normalisation of all samples, which one sample barely changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from degbench.analysis.model import ContrastModel
from degbench.checks.published.matching import (
    DIFFERENCE,
    RATIO_OF_MEANS,
    Links,
    compute_ordinary_scores,
    compute_ratio_of_means,
    list_readings,
    score_distances,
)
from degbench.common.arrays import Bools, Floats, Ints
from degbench.design.builder import Design
from degbench.methods.model.linear_model import LinearModel
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.sources.published.table import PublishedTable

MAX_SAMPLES = 400
_ROW_COUNT, _SHORTLIST_LENGTH = 150, 6
_SCORE_MARGIN = 1.5  # a mean log distance


class SampleEdit(NamedTuple):
    sample: int
    """An index into the contrast's samples."""
    group: int | None
    """Its new group; None drops it."""


def _iterate_edits(
    design: Design, model: LinearModel
) -> Iterator[tuple[SampleEdit, Ints, LinearModel]]:
    """Yield each edit with the order of the samples under it, and their model."""
    indices = np.arange(len(model.groups))
    covariates = model.design_matrix[:, 1 : 1 + design.covariate_count]
    for index, own in enumerate(model.groups.tolist()):
        if model.group_sizes[own] <= 2:
            continue
        order = np.delete(indices, index)
        yield SampleEdit(index, None), order, model.select_samples(order)
        for group in set(range(len(design.labels)) if design.kind == "groups" else ()) - {own}:
            groups = np.where(indices == index, group, model.groups)
            order = np.argsort(groups, kind="stable")
            edited = LinearModel.from_groups(groups[order], covariates[order])
            blocks = None if model.blocks is None else model.blocks[order]
            edited = replace(edited, blocks=blocks, correlation=model.correlation)
            yield SampleEdit(index, group), order, edited


class Screen:
    def __init__(self, table: PublishedTable) -> None:
        """Take evenly spaced rows, of the genes with the fewest probes."""
        self._table, keys = table, table.probe_keys[table.default_treatment]
        links = Links.from_keys(table.row_keys, keys)
        counts = np.where(table.row_keys >= 0, np.bincount(links.rows), len(links.rows) + 1)
        rows = np.flatnonzero(counts <= min(np.sort(counts)[:_ROW_COUNT][-1], len(links.rows)))
        is_used = np.isin(links.rows, rows[:: max(1, len(rows) // _ROW_COUNT)])
        self._links = Links(links.rows[is_used], links.genes[is_used])

    def extract_values(self, model: ContrastModel) -> Floats:
        """Return samples × the screen's probes."""
        tested = model.selection.tested
        columns = np.where(tested, np.cumsum(tested) - 1, -1)[self._links.genes]
        return Links(self._links.rows, columns).take_values(model.selection.values)

    def _score_spec(self, spec: ModelSpec, is_logged: Bools) -> Floats:
        """Judge by the changes or, without any, by an ordinary t or F test."""
        scores = compute_ordinary_scores(spec)
        assert scores.estimate is not None and scores.p_value is not None
        values = {DIFFERENCE: scores.estimate, "statistic": scores.statistic}
        values |= dict.fromkeys(("p_value", "fdr"), scores.p_value)
        if spec.model.is_two_group:
            values[RATIO_OF_MEANS] = compute_ratio_of_means(spec, is_logged)
        distances = (
            reading.intervals.select_rows(self._links.rows).measure_distance(
                reading.convert(values)
            )
            for reading in list_readings(self._table, next(iter(self._table.headings)), values)
        )
        return np.array([score_distances(self._links.reduce_rows(x)) for x in distances]).min(0)

    @np.errstate(all="ignore")
    def rank_edits(
        self, model: ContrastModel, matrices: Sequence[Floats], is_logged: Sequence[bool]
    ) -> list[tuple[int, SampleEdit]]:
        """Return the closest edits, each with its index into `matrices`."""
        values, scored = np.array(matrices), []
        unedited = np.split(values, np.cumsum(model.spec.group_sizes[:-1]), axis=1)
        spec = ModelSpec(unedited, model.spec.model, MethodOptions())
        baseline = self._score_spec(spec, np.array(is_logged)).min()
        for edit, order, edited in _iterate_edits(model.design, model.spec.model):
            parts = np.split(values[:, order], np.cumsum(edited.group_sizes[:-1]), axis=1)
            scores = self._score_spec(
                ModelSpec(parts, edited, MethodOptions()), np.array(is_logged)
            )
            scored += [(score, index, edit) for index, score in enumerate(scores)]
        scored = sorted(scored, key=lambda item: item[0])[:_SHORTLIST_LENGTH]
        limit = min([baseline, *(item[0] for item in scored)]) + _SCORE_MARGIN
        return [(index, edit) for score, index, edit in scored if score <= limit]
