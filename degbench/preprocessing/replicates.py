"""Average technical replicates, which are not independent samples."""

import re

import numpy as np
import pandas as pd

from degbench.common.arrays import Bools, Ints, keep_columns
from degbench.common.errors import InputError, format_list
from degbench.common.notes import Note
from degbench.design.fields import NAME_FIELDS, SUBJECT_FIELD, is_missing, split_cell
from degbench.design.matching import encode_levels
from degbench.sources.dataset import REPEAT_SEPARATOR, REPLICATES_FIELD, Dataset, update_dataset
from degbench.sources.fields import find_field, format_counts, normalize_text

_MARKER = re.compile(
    r"(?<![a-z])(?:tech(?:n|nical)?[ ._-]*(?:(?:rep(?:l|licate|lica|eat)?|dup(?:licate)?)s?|(?=\d))"
    r"|re-?(?:hyb|scan)[a-z]*|(?:repeat(?:ed)?|second|duplicate)[ _-](?:hyb[a-z]*|scan|array)"
    r"|(?:(?<=BR\d)|(?<=BR\d[ _.-])|(?<=BR\d\d[ _.-]))TR|dye[ _-]?(?:swap|flip)(?:ped)?)"
    r"(?:[ _.#:-]*(?:\d+(?: of \d+)?|[a-f]|i{1,3}))?(?![a-z\d])",
    re.IGNORECASE,
)
_ARRAY_FIELD = re.compile(
    r"tech|hyb|scan|date|batch|array|chip|slide|barcode|file|lane|dye|label|channel|ratio|subseries"
)


def _remove_marker(text: str) -> str:
    return " ".join(re.findall(r"[^\s_,;:.()\[\]-]+|-(?![\w\s])", _MARKER.sub(" ", text)))


def _infer_sets(samples: pd.DataFrame) -> tuple[Ints, str]:
    """Samples are one if they differ only in what describes the array, and one says 'technical'."""
    texts = {name: samples[name] for name in ("title", "description", "sample") if name in samples}
    field = next((name for name in texts if any(map(_MARKER.search, texts[name]))), None)
    numbered = (name for name in samples if samples[name].str.fullmatch(r"(\D*\d+|\w)?").all())
    field = field or next((name for name in numbered if _MARKER.search(name)), None)
    singles = np.arange(len(samples))
    if not field:
        return singles, ""
    cells = samples[field]
    markers = [match[0] if (match := _MARKER.search(c)) else "" for c in cells]
    markers = pd.Series(markers if field in texts else cells.to_numpy())
    traits = [
        name
        for name in samples
        if name not in NAME_FIELDS
        and not _ARRAY_FIELD.search(normalize_text(name))
        and (not samples[name].is_unique or SUBJECT_FIELD.search(normalize_text(name)))
    ]
    keys = samples.filter(["source", *traits]).map(_remove_marker)
    keys.insert(0, "", cells.map(_remove_marker) if field in texts else "")
    sets = pd.Series(keys.groupby(list(keys), sort=False).ngroup().to_numpy())
    # Two samples that are both 'technical replicate 1' come from different specimens.
    is_ambiguous = pd.DataFrame({"set": sets, "marker": markers}).duplicated()
    is_set = (markers != "").groupby(sets).transform("any") & sets.duplicated(keep=False)
    is_set &= ~is_ambiguous.groupby(sets).transform("any")
    if not is_set.any() and markers[markers.str.contains(r"\d")].nunique() > 1:
        examples = format_counts(cells[markers.array != ""], 4)
        raise InputError(
            f"'{field}' numbers technical replicates ({examples}), but does not show which belong "
            "together. Set `technical_replicates` (--technical-replicates) to a field that they "
            "share (see `extract_fields`), or to none."
        )
    return np.where(is_set, sets + singles.size, singles), f"their '{field}' shows"


def _join_cells(cells: pd.Series) -> str:
    return REPEAT_SEPARATOR.join(dict.fromkeys(v for cell in cells for v in split_cell(cell)))


def average_replicates(
    dataset: Dataset, floored: Bools | None, setting: str, is_counts: bool = False
) -> tuple[Dataset, Bools | None]:
    """Each set keeps its first id, and all its fields' values. This overwrites the arrays."""
    samples, values = dataset.samples, dataset.values
    if setting.lower() == "none":
        return dataset, floored
    if setting.lower() == "auto":
        sets, evidence = _infer_sets(samples)
    else:
        cells = samples[find_field(samples, setting, "technical_replicates")]
        is_single = is_missing(cells) | (cells == "-")
        sets = np.where(is_single, -1 - np.arange(len(cells)), encode_levels(cells))
        evidence = f"they share their '{cells.name}'"
    sets = pd.factorize(sets)[0]
    _, firsts, sizes = np.unique(sets, return_index=True, return_counts=True)
    if firsts.size == sets.size:
        return dataset, floored
    merged = samples.iloc[firsts].assign(**{REPLICATES_FIELD: ""})
    for index in np.flatnonzero(sizes > 1):
        columns = np.flatnonzero(sets == index)
        values[:, columns[0]] = pd.DataFrame(values[:, columns]).agg(
            "sum" if is_counts else "mean", axis=1
        )
        if floored is not None:
            floored[:, columns[0]] = floored[:, columns].all(axis=1)
        members = samples.iloc[columns]
        merged.iloc[index] = [
            *(_join_cells(members[f]) for f in samples),
            " + ".join(members.index),
        ]
    if "sample" in merged:
        merged["sample"] = merged.index
    subject, action = ("counts", "summed") if is_counts else ("transformed values", "averaged")
    text = (
        f"The {subject} of {sizes[sizes > 1].sum():,} samples were {action} into "
        f"{(sizes > 1).sum():,}, as {evidence}. They are: "
        f"{format_list(filter(None, merged[REPLICATES_FIELD]), 6)}. "
        "`technical_replicates: none` keeps them apart."
    )
    notes, values = [Note("Technical replicates", text)], keep_columns(values, firsts)
    floored = None if floored is None else keep_columns(floored, firsts)
    return update_dataset(dataset, notes, values=values, samples=merged), floored
