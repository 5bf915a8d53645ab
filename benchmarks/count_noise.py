"""Realised FDR and power on random splits of real counts, with changes planted by thinning.

The directory has `yeast`, `bottomly` and `pickrell`, each with counts.tsv.gz and samples.tsv.
"""

import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.measuring import Row
from degbench.common.arrays import Bools, Floats
from degbench.common.streams import create_stream
from degbench.methods.default import choose_default
from degbench.methods.model.counts import Counts
from degbench.methods.model.linear_model import get_plain_model
from degbench.methods.model.planting import plant_changes, thin_counts
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.numerics.multiplicity import find_discoveries
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.preprocessing.counts import filter_by_reads

POOLS = {
    "yeast, wild type": ("yeast", "strain == 'WT' and authors_qc == 'good'"),
    "yeast, mutant": ("yeast", "strain != 'WT' and authors_qc == 'good'"),
    "Bottomly, C57BL/6J": ("bottomly", "strain == 'C57BL/6J'"),
    "Bottomly, DBA/2J": ("bottomly", "strain != 'C57BL/6J'"),
    "Pickrell": ("pickrell", "sex == sex"),
}
SIZES = (3, 3), (5, 5), (3, 7), (10, 10)
R_PEERS = "edgeR", "DESeq2"
_FOLD_CHANGES, _PLANTED_FRACTION, _FDR = (1.5, 2, 4), 0.1, 0.05


def load_pool(directory: Path, name: str) -> Floats:
    """Return samples × genes."""
    study, condition = POOLS[name]
    samples = pd.read_csv(directory / study / "samples.tsv", sep="\t").query(condition)["sample"]
    table = pd.read_csv(directory / study / "counts.tsv.gz", sep="\t", index_col=0)[samples]
    return table[table.any(axis=1)].to_numpy(float).T.round()


@cache
def _start_r() -> subprocess.Popen[str]:
    command = ["Rscript", str(Path(__file__).with_suffix(".R"))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _call_genes(name: str, spec: ModelSpec) -> Bools:
    if name not in R_PEERS:
        p_values = BUILT_IN_METHODS[name](spec).p_value
        assert p_values is not None
        return find_discoveries(p_values[0], _FDR)
    process = _start_r()
    assert spec.counts and process.stdin and process.stdout
    counts = spec.counts.values.T.astype(int).ravel().tolist()
    print(" ".join(map(str, [name, *spec.group_sizes, *counts])), file=process.stdin, flush=True)
    return np.array(process.stdout.readline().split(), float) <= _FDR


def measure_split(
    pool: Floats, sizes: tuple[int, int], draw: int, methods: Sequence[str], noise: float = 0
) -> Iterator[Row]:
    """The first group gets independent noise, of `noise` times each gene's variance in the pool."""
    rng, model = create_stream(draw, "count noise"), get_plain_model(*sizes)
    samples = rng.choice(len(pool), sum(sizes), replace=False)
    genes = rng.permutation(pool.shape[1])
    counts = pool[np.ix_(samples, genes)]
    changes = np.zeros_like(counts)
    plant_changes(changes, model, _FOLD_CHANGES, int(_PLANTED_FRACTION * counts.shape[1]), rng)
    is_changed = changes.any(axis=0)
    if noise:
        variances = Counts.from_values(pool, False).compute_log_cpm().var(axis=0)[genes]
        changes[: sizes[0]] += rng.normal(0, np.sqrt(noise * variances), (sizes[0], len(genes)))
    kept, _ = filter_by_reads(counts := thin_counts(counts, changes, rng), model.basis)
    spec = ModelSpec.from_counts(counts.compress(kept, axis=1), model, MethodOptions())
    is_changed, default = is_changed[kept], choose_default(spec).method.name
    for name in dict.fromkeys([default, *methods]):
        called = _call_genes(name, spec)
        metrics = {"fdr": called[~is_changed].sum() / max(int(called.sum()), 1)}
        metrics["power"] = called[is_changed].mean()
        labels = ["default"] * (name == default) + [name] * (name in methods)
        yield from ({"method": label, **metrics} for label in labels)


@click.command(help=__doc__)
@click.argument("directory", type=Path)
@click.argument("methods", nargs=-1, type=click.Choice([*BUILT_IN_METHODS, *R_PEERS]))
@click.option("--splits", default=100, help="For each pool and size.")
@click.option("--noise", default=0.0, help="Add this multiple of its variance to the first group.")
def main(directory: Path, methods: tuple[str, ...], splits: int, noise: float) -> None:
    pools = {name: load_pool(directory, name) for name in POOLS}
    table = pd.DataFrame(
        {"pool": name, "sizes": "{} v {}".format(*sizes), **row}
        for name, pool in pools.items()
        for sizes in SIZES
        if sum(sizes) <= len(pool)
        for draw in range(splits)
        for row in measure_split(pool, sizes, draw, methods, noise)
    )
    for keys in (["pool", "sizes"], ["sizes"]):
        means = table.groupby([*keys, "method"], sort=False)[["fdr", "power"]].mean()
        click.echo((100 * means.unstack()).round(1).to_string())


if __name__ == "__main__":
    main()
