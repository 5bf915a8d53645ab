"""Pools of like samples from real studies, with gene symbols, and changes planted in them."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

import degbench
from benchmarks.measuring import GROUPS
from degbench.common.arrays import Ints
from degbench.methods.model.planting import thin_counts

_NCBI_GENES = "mirror/geo/rnaseq_counts/annot/Human.GRCh38.p13.annot.tsv.gz"
_POOLS = {
    # The values, their annotation, and the condition that selects the samples.
    "GSE24550": ("data/colorectal/GSE24550/expr.tsv.gz", None, "tissue == 'tumour'"),
    "GSE4183": (
        "data/colorectal/GSE4183/expr.tsv.gz",
        "data/colorectal/GSE4183/symbols.tsv.gz",
        "tissue == 'tumour'",
    ),
    "GSE9750": (
        "data/GSE9750/expr.tsv.gz",
        "data/GPL96.txt.gz",
        "Sample_Type == 'microdissection' and Cell_Type.str.contains('carcinoma')",
    ),
    "Pickrell": ("data/counts/pickrell/counts.tsv.gz", _NCBI_GENES, "sex == sex"),
}
POOL_NAMES = tuple(_POOLS)


class Pool(NamedTuple):
    dataset: degbench.Dataset

    @classmethod
    def load(cls, directory: Path, name: str) -> Pool:
        source, annotation, condition = _POOLS[name]
        dataset = degbench.load_dataset(
            directory / source,
            samples=(directory / source).with_name("samples.tsv"),
            annotation=annotation and directory / annotation,
        )
        probes = (
            dataset.probes if annotation else dataset.probes.assign(symbol=dataset.probes.index)
        )
        is_member, rows = dataset.samples.eval(condition).to_numpy(), dataset.values.any(axis=1)
        values, samples = (
            dataset.values[np.ix_(rows, is_member)],
            dataset.samples.loc[is_member, []],
        )
        return cls(replace(dataset, values=values, samples=samples, probes=probes[rows]))

    @property
    def symbols(self) -> pd.Series:
        return self.dataset.probes["symbol"]

    def analyze_split(
        self, samples: Ints, size: int, changes: pd.Series, rng: Generator, **options: Any
    ) -> degbench.ContrastResult:
        """The `samples` after the first `size` get the log2 `changes`, which are by symbol."""
        values, is_test = self.dataset.values[:, samples], np.arange(len(samples)) >= size
        shifts, scale = (
            np.outer(changes.reindex(self.symbols), is_test),
            self.dataset.value_type.scale,
        )
        if scale == "counts":
            values = thin_counts(values.T, shifts.T, rng).T
        else:
            values = values * 2**shifts if scale == "linear" else values + shifts
        sheet = self.dataset.samples.iloc[samples].assign(group=np.where(is_test, "b", "a"))
        dataset = replace(self.dataset, values=np.asfortranarray(values), samples=sheet)
        return degbench.analyze_contrast(dataset, **{"scale": scale, **GROUPS, **options})
