"""The error rates and power of the set tests, on random splits of real samples."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.measuring import Row
from benchmarks.pools import POOL_NAMES, Pool
from degbench.common.streams import create_stream
from degbench.sources.gene_sets.gmt import read_gmt

HALLMARK = "data/gene-sets/h.all.v7.0.symbols.gmt.gz"
SCENARIOS = ("null", "others raised", "sets planted")
_RAISED_FRACTION, _PLANTED_SET_COUNT, _FDR = 0.1, 5, 0.05


def measure_split(
    pool: Pool, sets: dict[str, list[str]], sizes: tuple[int, int], scenario: str, draw: int
) -> Iterator[Row]:
    """A tenth of the genes, in no set, double; or half of five sets' genes change 1.5-fold."""
    rng, genes = create_stream(draw, "set noise"), pd.Index(pool.symbols.unique(), object)
    samples = rng.permutation(len(pool.dataset.samples))[: sum(sizes)]
    changes, planted = pd.Series(0.0, genes), []
    if scenario == "others raised":
        others = genes.difference([gene for members in sets.values() for gene in members] + [""])
        changes[rng.choice(others, int(_RAISED_FRACTION * len(genes)), replace=False)] = 1
    elif scenario == "sets planted":
        planted = list(rng.choice(list(sets), _PLANTED_SET_COUNT, replace=False))
        for members in map(sets.__getitem__, planted):
            is_changed = genes.isin(rng.permutation(members)[::2])
            changes[is_changed] = rng.choice((-1, 1)) * np.log2(1.5)
    result = pool.analyze_split(samples, sizes[0], changes, rng, gene_sets=sets)
    assert result.gene_sets
    table = result.gene_sets.table.set_index("set")
    for test, column in (("fry", "fdr"), ("camera", "camera_fdr")):
        called = table[column] <= _FDR
        yield {"test": test, "rate": called[planted].mean() if planted else called.any()}


@click.command(help=__doc__)
@click.argument("directory", type=Path)
@click.option("--pool", "names", multiple=True, default=POOL_NAMES)
@click.option("--sizes", multiple=True, type=(int, int), default=[(3, 3), (7, 7)])
@click.option("--scenario", "scenarios", multiple=True, default=SCENARIOS)
@click.option("--splits", default=100)
def main(
    directory: Path,
    names: tuple[str, ...],
    sizes: tuple[tuple[int, int], ...],
    scenarios: tuple[str, ...],
    splits: int,
) -> None:
    sets = {item.name: item.members for item in read_gmt(directory / HALLMARK)}
    pools = {name: Pool.load(directory, name) for name in names}
    table = pd.DataFrame(
        {"pool": name, "sizes": "{} v {}".format(*pair), "scenario": scenario, **row}
        for name, pool in pools.items()
        for pair in sizes
        for scenario in scenarios
        for draw in range(splits)
        for row in measure_split(pool, sets, pair, scenario, draw)
    )
    rates = table.astype({"rate": float}).pivot_table(
        "rate", ["pool", "sizes"], ["scenario", "test"], sort=False
    )
    click.echo((100 * rates).round().to_string())


if __name__ == "__main__":
    main()
