"""Array quality from RMA's probe-level fit: RLE and NUSE."""

from collections.abc import Iterator

import pandas as pd

from degbench.common.arrays import Ints
from degbench.common.notes import Note
from degbench.sources.dataset import ArrayQuality, list_arrays

MAX_NUSE, _MAX_RLE_SHIFT, _MAX_RLE_RATIO = 1.05, 0.15, 2


def tabulate_quality(arrays: tuple[ArrayQuality, ...], samples: pd.DataFrame) -> pd.DataFrame:
    """A row per sample, with no columns unless RMA ran. Technical replicates show their worst."""
    by_id = {array.sample: array for array in arrays}
    rows = {}
    for sample in samples.index if arrays else ():
        if members := [by_id[name] for name in list_arrays(samples, sample) if name in by_id]:
            rows[sample] = vars(max(members, key=lambda array: array.nuse_median or 0))
    table = pd.DataFrame(rows.values(), list(rows)).reindex(samples.index)
    table = table.drop(columns="sample", errors="ignore").rename(columns={"file": "cel_file"})
    return table.astype(dict.fromkeys(table.columns[1:], float))


def flag_arrays(quality: pd.DataFrame, groups: Ints) -> Iterator[Note]:
    """RLE includes real changes, so an array's is judged against its own group too."""
    if quality.empty:
        return
    spreads, medians = quality["rle_q75"] - quality["rle_q25"], quality["rle_median"]
    ratios = spreads / spreads.groupby(groups).transform("median").clip(lower=spreads.median())
    shifts = medians - medians.groupby(groups).transform("median")
    for sample, row in quality.iterrows():
        reasons = []
        if row["nuse_median"] > MAX_NUSE:
            reasons.append(f"median NUSE is {row['nuse_median']:.3f} (limit {MAX_NUSE})")
        if min(abs(shifts[sample]), abs(medians[sample])) > _MAX_RLE_SHIFT:
            reasons.append(f"median RLE is {medians[sample]:.2f} (limit ±{_MAX_RLE_SHIFT})")
        if ratios[sample] > _MAX_RLE_RATIO:
            reasons.append(f"RLE is {ratios[sample]:.1f} times as wide as is usual here")
        if reasons:
            text = (
                f"{row['cel_file']} may be a poor array: its {', and its '.join(reasons)}. "
                f"Its sample is {sample}; `exclude` repeats RMA without it."
            )
            yield Note("Array quality", text, True, (str(sample),))
