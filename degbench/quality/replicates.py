"""Find samples of one group whose values show that they are not independent."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from degbench.common.arrays import Floats, Ints
from degbench.common.distributions import subsample_probes
from degbench.common.errors import InputError, format_list
from degbench.design.builder import Design
from degbench.design.matching import encode_levels
from degbench.preprocessing.selection import ContrastValues
from degbench.quality.distances import MAX_SAMPLES, compute_squared_distances

_MIN_PROBES, _MAX_PROBES = 20, 2000
# Of squared distances, relative to the typical one in the group.
_COPY_RATIO, _REPLICATE_RATIO = 0.15**2, 0.35
_READ_COPY_RATIO = 0.01**2  # two libraries can be closer than two scans, but a copy is exact
_MAX_SET_SIZE = 6
_STRONG_GENE_COUNT, _MAX_LANE_DISPERSION = 200, 2  # as a multiple of the Poisson variance
_MIN_EXPECTED_DISPERSION = 10
_MIN_REDUNDANT_FRACTION = 0.2
_MIN_BLOCK_CORRELATION = 0.3


def _split_groups(values: Floats, groups: Ints) -> Iterator[Ints]:
    """Yield each group's samples; a large one in parts, by a projection that keeps copies close."""
    projections = values @ np.random.default_rng(0).standard_normal(values.shape[1])
    for group in range(groups.max() + 1):
        members = np.flatnonzero(groups == group)
        ordered = members[np.argsort(projections[members])]
        yield from map(np.sort, np.array_split(ordered, -(-members.size // MAX_SAMPLES)))


def _get_distance_scale(distances: Floats) -> float:
    return float(np.quantile(distances[np.triu_indices(len(distances), 1)], 0.75))


def _link_samples(distances: Floats, members: Ints, limit: float) -> list[Ints]:
    """Return the sets of two or more `members`, each joined to its first close neighbour."""
    firsts = np.argmax((distances <= limit) | np.eye(len(members), dtype=bool), axis=1)
    while not np.array_equal(firsts, firsts[firsts]):
        firsts = firsts[firsts]
    return [members[firsts == first] for first in np.flatnonzero(np.bincount(firsts) > 1)]


def _centre_samples(values: Floats) -> Floats | None:
    subset = subsample_probes(values, _MAX_PROBES)
    return subset - subset.mean(axis=1, keepdims=True) if subset.shape[1] >= _MIN_PROBES else None


def find_copies(values: Floats, groups: Ints, is_sequencing: bool) -> list[Ints]:
    """Return the sets of samples, in samples × probes, that are one deposited repeatedly."""
    if (subset := _centre_samples(values)) is None:
        return []
    parts = list(_split_groups(subset, groups))
    scales = [_get_distance_scale(compute_squared_distances(subset[members])) for members in parts]
    sets = []
    for index, members in enumerate(parts):
        # Beside one outlier a group's other samples seem close, and a pair has no scale of its own.
        other_scale = np.median(np.delete(scales, index))
        scale = min(scales[index], 4 * other_scale) if members.size > 2 else other_scale / 3
        limit = (_READ_COPY_RATIO if is_sequencing else _COPY_RATIO) * scale
        distances = compute_squared_distances(subset[members])
        sets += _link_samples(distances, members, max(limit, 1e-10))
    return sets


def _is_shared_block(residuals: Floats, members: Ints, groups: Ints) -> bool:
    """A batch or cell line that recurs in another group does not inflate the calls."""
    others, centre = residuals[groups != groups[members[0]]], residuals[members].mean(axis=0)
    norms = np.linalg.norm(others, axis=1) * np.linalg.norm(centre)
    return bool(np.any(others @ centre > _MIN_BLOCK_CORRELATION * norms))


def _find_shared_field(samples: pd.DataFrame, sets: list[Ints]) -> str | None:
    for field, cells in samples.items():
        codes = encode_levels(cells)
        if all(np.array_equal(np.flatnonzero(codes == codes[s[0]]), s) for s in sets):
            return str(field)
    return None


def _find_tight_sets(values: Floats, design: Design) -> list[Ints]:
    groups = design.conditions
    if np.bincount(groups).max() < 4 or (residuals := _centre_samples(values)) is None:
        return []
    for levels in (design.strata, groups):
        if levels is not None:
            residuals -= pd.DataFrame(residuals).groupby(levels).transform("mean").to_numpy()
    # A sample that is alone in its stratum has no residual.
    has_peer = True if design.strata is None else np.bincount(design.strata)[design.strata] > 1
    sets = []
    for part in _split_groups(residuals, groups):
        if (members := part[np.broadcast_to(has_peer, groups.shape)[part]]).size >= 4:
            distances = compute_squared_distances(residuals[members])
            typical = np.median(distances[np.triu_indices(members.size, 1)])
            found = _link_samples(distances, members, _REPLICATE_RATIO * typical)
            found = [s for s in found if s.size <= _MAX_SET_SIZE]
            found = [s for s in found if not _is_shared_block(residuals, s, groups)]
            is_common = sum(s.size - 1 for s in found) >= _MIN_REDUNDANT_FRACTION * members.size
            sets += found if len(found) > 1 and is_common else []
    return sets


def _find_lanes(counts: Floats, groups: Ints) -> list[Ints]:
    """Lanes of one library differ by Poisson noise alone, even in the strongest genes."""
    counts, sets = counts[:, np.argsort(-counts.sum(axis=0))[:_STRONG_GENE_COUNT]], []
    for group in np.flatnonzero(np.bincount(groups) > 2):
        rows = counts[members := np.flatnonzero(groups == group)]
        sizes, dispersions = rows.sum(axis=1, keepdims=True), np.empty((len(rows), len(rows)))
        for index, (row, size) in enumerate(zip(rows, sizes, strict=True)):
            variances = np.maximum((rows + row) * sizes * size, 1)
            dispersions[index] = np.mean((rows * size - row * sizes) ** 2 / variances, axis=1)
        # Shallow libraries differ by little more than Poisson noise in any case.
        depths = sizes * sizes.T / np.maximum(sizes + sizes.T, 1)
        expected = depths * _get_distance_scale((dispersions - 1) / np.maximum(depths, 1))
        dispersions[expected < _MIN_EXPECTED_DISPERSION] = np.inf
        sets += _link_samples(dispersions, members, _MAX_LANE_DISPERSION)
    return sets


def check_independence(selection: ContrastValues, samples: pd.DataFrame, design: Design) -> None:
    """Raise if a group falls into small, tight sets. `samples` are those of `selection`."""
    if selection.counts:  # their biological replicates can be as close as technical ones on arrays
        sets = _find_lanes(selection.counts.values, design.conditions)
    else:
        sets = _find_tight_sets(selection.values, design)
    if sets:
        field = _find_shared_field(samples, sets)
        choice = f"'{field}'" if field else "a field that they share (see `extract_fields`)"
        raise InputError(
            "Some samples are far more alike than the rest of their group, as technical replicates "
            f"are: {format_list((' + '.join(samples.index[s]) for s in sets), 6)}. Counting them "
            "separately gives false calls. To merge them, set `technical_replicates` "
            f"(--technical-replicates) to {choice}; if they are independent, set it to none. If "
            "they are repeated measures of one subject, add that field to `adjust_for` as "
            "FIELD:random."
        )
