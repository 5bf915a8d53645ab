"""Whole processes, start-up included."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import pandas as pd
from numpy.testing import assert_allclose

from benchmarks.measuring import DEGBENCH, BenchmarkInputs, Row, run_command
from degbench.settings.contrast import SourceSettings
from degbench.sources.download.cache import get_cache_directory
from degbench.sources.load import fetch_source

_SCORE = (
    "import degbench, numpy; x = numpy.random.default_rng(0).normal(size=(2, 22283, 5));"
    "degbench.score_genes(*x, '{}')"
)


def _compare_commands(
    work: str, own: Sequence[object], peer: str, other: Sequence[object], directory: Path
) -> Row:
    rounds = [
        [run_command(command, directory).seconds for command in (own, other)] for _ in range(7)
    ]
    own_seconds, peer_seconds = map(median, zip(*rounds, strict=True))
    return {
        "Work": work,
        "degbench (s)": own_seconds,
        "Peer": peer,
        "Peer (s)": peer_seconds,
        "Ratio": peer_seconds / own_seconds,
    }


def measure_whole_jobs(inputs: BenchmarkInputs) -> Iterator[Row]:
    directory = inputs.scratch
    fetch_source(SourceSettings(source=["GSE42872"]))
    matrix = shutil.copy(get_cache_directory() / "GSE42872_series_matrix.txt.gz", directory)
    groups = ["--by", "title", "--reference", "*Control*", "--test", "*Vemurafenib*"]
    compare = [*DEGBENCH, "compare", matrix, *groups, "-o", "ours.tsv"]
    in_r = ["Rscript", Path(__file__).with_name("geo2r.R"), matrix]
    yield _compare_commands("compare GSE42872", compare, "GEOquery and limma", in_r, directory)
    own, other = (
        pd.read_csv(directory / name, sep="\t", index_col=0) for name in ("ours.tsv", "r.tsv")
    )
    assert_allclose(own["p_value"][other.index], other["P.Value"], 1e-8)

    example = [*DEGBENCH, "run"]
    yield {"Work": "the example", "degbench (s)": run_command(example, directory).seconds}
    bare = [sys.executable, "-m", "snakemake", "--version"]
    yield _compare_commands("nothing to do", example, "snakemake --version", bare, directory)

    uncompiled = {"NUMBA_CACHE_DIR": str(directory / "compiled")}
    for work, method in (
        ("limma", "limma"),
        ("varmixt, first ever", "varmixt"),
        ("varmixt", "varmixt"),
    ):
        usage = run_command([sys.executable, "-c", _SCORE.format(method)], directory, **uncompiled)
        yield {"Work": f"a new Python process: {work}", "degbench (s)": usage.seconds}
