"""Decide whether a contrast's samples need aligning, and align them."""

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats, Ints
from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.preprocessing.normalization.offsets import (
    GroupOffset,
    Offsets,
    build_basis,
    compute_levels,
    estimate_offsets,
    tabulate_offsets,
)

_TOPIC = "Normalisation"
MIN_PROBES = 200  # a smaller panel is chosen for its changes, so most of it may change
# Of `GroupOffset.relative_size`. The second holds where the groups' distributions agree: there,
# the submitter has normalised, and strong changes can bend the estimate.
_MAX_GROUP_OFFSET, _MAX_HIDDEN_OFFSET = 0.3, 0.6
_MIN_SHOWN_FRACTION = 0.6
_MAX_SAMPLE_SD = 0.09  # RMA series measure up to 0.08, and MAS5 series 0.1 or more
_MAX_FLOORED_FRACTION = 0.2
_DATASET_ACTIONS = {
    "quantile": "quantile-normalised",
    "median": "brought to a common median",
    "quantile_before_log": "quantile-normalised on the linear scale",
}


def _find_floor(values: Floats) -> tuple[float, Bools]:
    """Return a lowest value that many cells share, or NaN, and the genes that are often at it."""
    floor = float(np.nanmin(values))
    counts = sum((sample == floor for sample in values), np.zeros(values.shape[1]))
    if counts.sum() < max(2, 0.001 * values.size):
        return np.nan, np.zeros(values.shape[1], bool)
    return floor, counts > _MAX_FLOORED_FRACTION * len(values)


def _subtract_offsets(values: Floats, offsets: Offsets, floor: float, groups: Ints) -> None:
    """Cells at the floor stay equal: it rises to the highest detection limit of any group."""
    levels = compute_levels(values)
    basis = build_basis(levels, offsets.knots)
    at_floor = offsets.samples @ build_basis(np.array([floor]), offsets.knots)
    new_floor = floor - pd.Series(at_floor.ravel()).groupby(groups).mean().min()
    for sample, curve in zip(values, offsets.samples, strict=True):
        is_floored = sample == floor
        sample -= curve @ basis
        if not np.isnan(floor):
            sample[is_floored | (sample < new_floor)] = new_floor


def _get_group_limit(offset: GroupOffset) -> float:
    is_shown = offset.quantile_distance > _MIN_SHOWN_FRACTION * offset.size
    return _MAX_GROUP_OFFSET if is_shown else _MAX_HIDDEN_OFFSET


def _describe_offsets(offsets: Offsets) -> str:
    groups, comparison = offsets.groups, "no more than chance"
    if groups.relative_size:
        limit = _get_group_limit(groups)
        comparison = f"{groups.relative_size:.2f} times the genes' scatter (limit {limit})"
    return (
        f"The groups' offset on unchanged genes is {groups.size:.3f}, {comparison}. The samples' "
        f"offset from their group is {offsets.sample_sd:.3f} (limit {_MAX_SAMPLE_SD})."
    )


def _check_panel(offsets: Offsets, design: Design, row_name: str) -> None:
    """Raise if most genes share a shift that the samples' own levels do not explain."""
    groups = offsets.groups
    error = offsets.sample_sd * np.sqrt(np.sum(1 / np.sort(design.model.group_sizes)[:2]))
    if groups.relative_size > 1 and groups.agreement > 0.6 and groups.size > 2.5 * error:
        raise InputError(
            f"{groups.agreement:.0%} of the {row_name}s differ between the groups by about "
            f"{groups.size:.2f}. In a panel of fewer than {MIN_PROBES} that may be a real change, "
            "or a difference in loading or, for counts, in depth. Set `normalize` (--normalize) to "
            "none if the values are normalised already, or else to quantile."
        )


def normalize_contrast(
    values: Floats, preprocessed: PreprocessedDataset, design: Design, is_reported: bool
) -> tuple[pd.DataFrame, Note]:
    """Align samples × genes in place, if the settings ask. Return the offsets, and the decision.

    Unless `is_reported`, offsets that would only be shown are not estimated.
    """
    dataset = preprocessed.dataset
    settings, ids = dataset.preprocessing, dataset.samples.index[design.sample_indices]
    is_two_colour = dataset.description.channels > 1
    floor, is_censored = _find_floor(values)
    is_panel = len(dataset.probes) < MIN_PROBES
    offsets = None
    if preprocessed.is_logged and (is_reported or settings.normalize == "auto"):
        allow_curves = not (is_panel or is_two_colour)
        offsets = estimate_offsets(values, is_censored, design.group_model, allow_curves)

    groups_differ = bool(
        offsets and offsets.groups.relative_size > _get_group_limit(offsets.groups)
    )
    is_removed, kept = False, "The values were not normalised"
    if action := _DATASET_ACTIONS.get(settings.normalize):
        decision = f"All the data set's samples were {action}, as `normalize` says"
    elif settings.normalize == "none":
        decision = f"{kept}, as `normalize: none` says"
    elif dataset.description.chip:
        decision = "The values were not normalised again, because RMA includes normalisation"
    elif not preprocessed.is_logged:
        decision = f"{kept}, because `normalize: auto` aligns only logarithms"
    elif preprocessed.scale == "beta":
        decision = f"{kept}, because methylation can change throughout the genome"
    elif is_panel or not offsets:
        decision = f"{kept}, because normalising so few {dataset.row_name}s can invent changes"
        if offsets:
            _check_panel(offsets, design, dataset.row_name)
    elif is_removed := groups_differ or offsets.sample_sd > _MAX_SAMPLE_SD:
        _subtract_offsets(values, offsets, floor, design.group)
        decision = (
            f"The contrast's {len(ids):,} samples were aligned on their unchanged genes, by "
            "subtracting each sample's offset as a function of mean expression"
        )
    else:
        decision = f"{kept}, because the contrast's samples agree"
    if not offsets:
        return pd.DataFrame(), Note(_TOPIC, f"{decision}.")
    text = f"{decision}. {_describe_offsets(offsets)}"
    if is_uncorrected := groups_differ and not is_removed:
        text += " Such a difference in level can pass for changes in expression."
    samples = pd.DataFrame({"sample": ids, "group": np.array(design.labels)[design.group]})
    return tabulate_offsets(offsets, samples, is_removed), Note(_TOPIC, text, is_uncorrected)
