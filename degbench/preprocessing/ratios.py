"""Give two-colour log ratios one direction: the sample over what it is measured against."""

import re

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Floats
from degbench.common.distributions import subsample_rows
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design.builder import Design
from degbench.design.fields import WORD
from degbench.settings.contrast import Ratio
from degbench.sources.dataset import (
    DYE_FIELD,
    RATIO_FIELD,
    REFERENCE_FIELD,
    SECOND_CHANNEL,
    Dataset,
    update_dataset,
)
from degbench.sources.fields import normalize_text

_TOPIC = "Two-colour ratios"
_DYES = {1: r"cy.*5|hy5|red|647|635|660", -1: r"cy.*3|hy3|green|555|532|546"}
_ROLE_SIGNS = {"sample/reference": 1, "reference/sample": -1}
_CHANNEL_SIGNS = {"ch1/ch2": 1, "ch2/ch1": -1}
_MIN_CORRELATION = 0.3
_HINT = (
    "Set `ratio` (--ratio) to cy5/cy3, cy3/cy5, ch1/ch2 or ch2/ch1 if every array is stated that "
    "way, or to sample/reference if the submitter inverted the swapped ones."
)


def _get_dye_sign(label: str) -> int:
    return next((sign for sign, dye in _DYES.items() if re.search(dye, label.lower())), 0)


def _correlate_sets(values: Floats, signs: Floats, is_first: Bools) -> float:
    """Against a common reference, all arrays resemble each other unless some are inverted."""
    rows = pd.DataFrame(subsample_rows(values) * signs)
    first, second = (rows.loc[:, mask].mean(axis=1) for mask in (is_first, ~is_first))
    return float(first.corr(second))


def orient_ratios(dataset: Dataset, setting: Ratio) -> Dataset:
    """Negate columns of `dataset.values` in place. All signs here are 1, -1, or 0 for unknown."""
    samples = dataset.samples
    if setting == "auto" and RATIO_FIELD not in samples:
        return dataset
    fields = samples.reindex(columns=[DYE_FIELD, RATIO_FIELD, REFERENCE_FIELD], fill_value="")
    stated = fields[RATIO_FIELD] if setting == "auto" else pd.Series(setting, samples.index)
    red_is_first = fields[DYE_FIELD].map(_get_dye_sign).to_numpy(float)
    red_on_top = stated.map({"cy5/cy3": 1, "cy3/cy5": -1}).fillna(0).to_numpy(float)
    first_on_top = stated.map(_CHANNEL_SIGNS).fillna(0).to_numpy(float) + red_on_top * red_is_first
    sample_is_first = fields[REFERENCE_FIELD].map({"ch2": 1, "ch1": -1}).fillna(0).to_numpy(float)
    signs = stated.map(_ROLE_SIGNS).fillna(0).to_numpy(float) + first_on_top * sample_is_first
    direction = "sample/reference"
    if first_on_top.all() and not sample_is_first.all():  # the contrast will name the channel
        signs = first_on_top * first_on_top.max()
        direction = "ch1/ch2" if first_on_top.max() > 0 else "ch2/ch1"
    if setting != "auto" and not signs.all():
        raise InputError(
            f"`ratio: {setting}` needs each array's dye and reference, which the data do not give. "
            "Use sample/reference or reference/sample."
        )
    is_stated, signs = signs.all(), np.where(signs, signs, 1)
    # The sample's dye or, without labels, its channel.
    layouts = np.where(red_is_first, red_is_first, 1) * np.where(sample_is_first < 0, -1, 1)
    if setting == "auto" and (np.ptp(layouts) or np.ptp(signs)):
        is_first = layouts > 0 if np.ptp(layouts) else signs > 0
        correlation = _correlate_sets(dataset.values, signs, is_first)
        if correlation < (-_MIN_CORRELATION if is_stated else _MIN_CORRELATION):
            reading = f"Read as {' or '.join(stated.unique())}" if is_stated else "As deposited"
            raise InputError(
                f"The dyes or channels are swapped in {format_list(samples.index[~is_first], 6)}, "
                f"and the direction of the ratios is unclear. {reading}, those arrays have a "
                f"correlation of {correlation:.2f} with the others. {_HINT}"
            )
    for column in np.flatnonzero(signs < 0):
        dataset.values[:, column] *= -1
    text = "The record does not show their direction, so sample/reference is assumed. See `ratio`."
    if is_stated:
        origin = "the record" if setting == "auto" else "`ratio`"
        text = f"They are {' or '.join(stated.unique())}, as {origin} says."
    if len(inverted := samples.index[signs < 0]):
        text = f"{len(inverted):,} arrays were inverted, to give {direction}. {text}"
        text += f" Inverted: {format_list(inverted)}."
    samples = samples.assign(**{RATIO_FIELD: direction if is_stated else ""})
    return update_dataset(dataset, [Note(_TOPIC, text)], samples=samples)


def _find_shared_arrays(own: pd.Series, other: pd.Series, design: Design) -> tuple[bool, bool]:
    """Whether some arrays, and whether all, have another of the groups on their other channel."""
    own, other = own.map(normalize_text), other.map(normalize_text)
    if 2 * own.nunique() > len(own):  # the numbers count the specimens
        own, other = (cells.str.replace(r"\d+", "", regex=True) for cells in (own, other))
    if other.nunique() == 1:
        return False, False
    is_shared = np.zeros(len(own), bool)
    for group in range(len(design.labels)):
        members = design.group == group
        other_groups = set(own[~members]) - set(own[members]) - {""}
        is_shared[members] = other[members].isin(other_groups)
    return bool(is_shared.any()), bool(is_shared.all())


def _are_mirrored(cells: pd.Series, design: Design) -> bool:
    """Whether the groups are 'KO vs WT' and 'WT vs KO'."""
    words = [tuple(WORD.findall(normalize_text(cell))) for cell in cells]
    first, second = ({words[i] for i in np.flatnonzero(design.group == g)} for g in (0, 1))
    return first.isdisjoint(second) and set(map(frozenset, first)) == set(map(frozenset, second))


def compute_channel_factor(samples: pd.DataFrame, design: Design) -> tuple[float, list[Note]]:
    """Return the factor that makes the groups' difference in ratios their log2 fold change."""
    selected, field = samples.iloc[design.sample_indices], design.field
    if RATIO_FIELD not in selected or REFERENCE_FIELD in selected:
        return 1, []
    base = field.removesuffix(SECOND_CHANNEL)
    bases = [name for name in selected if f"{name}{SECOND_CHANNEL}" in selected]
    is_second = field != base
    sign = _CHANNEL_SIGNS.get(selected[RATIO_FIELD].iloc[0], 0) * (-1 if is_second else 1)
    for name in [base] if base in bases else bases:
        channels = [selected[name], selected[f"{name}{SECOND_CHANNEL}"]]
        own, other = channels[::-1] if is_second else channels
        is_shared, is_direct = _find_shared_arrays(own, other, design)
        if not is_shared:
            continue
        problem = f"The groups share arrays: '{name}' has them in both channels of the same array."
        if name != base:
            raise InputError(f"{problem} Choose the groups by that field, with `by`.")
        if not is_direct or len(design.labels) > 2:
            raise InputError(
                f"{problem} That is analysed only if every array holds both of two groups. "
                "Select such arrays, or those with a common reference, with `where`."
            )
        if not sign:
            raise InputError(f"{problem} The record does not say which is the numerator. {_HINT}")
        text = (
            "Both groups are on every array, with the dyes either way round. The two sets of "
            "arrays differ by twice the change, so the ratios were halved; dye bias cancels."
        )
        return sign / 2, [Note(_TOPIC, text)]
    if len(design.labels) == 2 and _are_mirrored(selected[field], design):
        raise InputError(
            f"The groups share arrays: their '{field}' names the same two samples in either order. "
            f"Add the fields 'channel' and 'channel{SECOND_CHANNEL}' in a sample sheet, with what "
            "each channel of the same array holds, and choose the groups by 'channel'."
        )
    if sign < 0 and (is_second or base in bases):
        return -1, [Note(_TOPIC, f"They were inverted, as '{field}' describes their denominator.")]
    return 1, []
