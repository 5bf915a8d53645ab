"""A replication's realised FDR and power, where one real pool is split into several studies."""

from pathlib import Path

import click
import numpy as np
import pandas as pd

import degbench
from benchmarks.measuring import Row
from benchmarks.pools import POOL_NAMES, Pool
from degbench.common.streams import create_stream

_FOLD_CHANGES, _FDR = (1.5, 2, 4), 0.05
_SHARED_FRACTION, _SINGLE_FRACTION = 0.05, 0.1


def measure_split(pool: Pool, study_count: int, size: int, draw: int) -> Row:
    """A twentieth of the genes change in two or more studies, and a tenth in only one."""
    rng = create_stream(draw, "replication noise")
    genes = pd.Index(rng.permutation(pool.symbols.unique().to_numpy()))
    quantiles = np.arange(len(genes)) / len(genes)
    counts = np.select(
        [quantiles < _SHARED_FRACTION, quantiles < _SHARED_FRACTION + _SINGLE_FRACTION],
        [rng.integers(2, study_count + 1, len(genes)), 1],
    )
    is_changed = rng.random((study_count, len(genes))).argsort(axis=0) < counts
    changes = rng.choice(np.log2(_FOLD_CHANGES), len(genes)) * rng.choice((-1, 1), len(genes))
    samples = rng.permutation(len(pool.dataset.samples))[: 2 * size * study_count]
    results = [
        pool.analyze_split(part, size, pd.Series(changes * mask, genes), rng)
        for part, mask in zip(np.split(samples, study_count), is_changed, strict=True)
    ]
    table = degbench.replicate_contrasts(results).genes.set_index("symbol")
    truth = pd.Series(np.sign(changes) * (counts > 1), genes).map({1: "up", -1: "down"})[
        table.index
    ]
    is_called, is_right = table["fdr"] <= _FDR, table["direction"] == truth
    return {
        "fdr": (is_called & ~is_right).sum() / max(is_called.sum(), 1),
        "power": (is_called & is_right).sum() / truth.count(),
    }


@click.command(help=__doc__)
@click.argument("directory", type=Path)
@click.option("--pool", "names", multiple=True, default=POOL_NAMES)
@click.option("--splits", default=30)
def main(directory: Path, names: tuple[str, ...], splits: int) -> None:
    pools = {name: Pool.load(directory, name) for name in names}
    table = pd.DataFrame(
        {"pool": name, "size": size, "studies": count, **measure_split(pool, count, size, draw)}
        for name, pool in pools.items()
        for size in (3, 6)
        for count in (2, 3, 5)
        if 2 * size * count <= len(pool.dataset.samples)
        for draw in range(splits)
    )
    means = table.groupby(["pool", "size", "studies"], sort=False).mean().unstack()
    click.echo((100 * means).round(1).to_string())


if __name__ == "__main__":
    main()
