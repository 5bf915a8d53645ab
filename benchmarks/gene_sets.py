"""All of Reactome on 20,000 genes, against R's camera."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import degbench
from benchmarks.measuring import GROUPS, BenchmarkInputs, Row, run_command, time_call
from degbench.analysis.model import ContrastModel
from degbench.gene_sets.matching import MatchedSets, match_sets
from degbench.gene_sets.table import build_set_table, gather_genes
from degbench.methods.sets.effects import compute_effects
from degbench.methods.sets.statistics import SetScores, camera
from degbench.settings.findings import GeneSetSettings
from degbench.sources.gene_sets.collections import load_collection

_GENE_COUNT = 20_000


def _run_camera(model: ContrastModel, matched: MatchedSets) -> SetScores:
    values, _ = gather_genes(model.spec, matched.genes.index.to_numpy())
    return camera(compute_effects(model.spec.model, values), matched.membership)


def measure_gene_sets(inputs: BenchmarkInputs) -> Iterator[Row]:
    """Real values, with Reactome's symbols on their first rows."""
    directory, collection = inputs.scratch, load_collection("reactome")
    lines = ("\t".join([s.name, s.description, *s.members]) + "\n" for s in collection.sets)
    (directory / "sets.gmt").write_text("".join(lines), "utf-8")
    members = {gene for item in collection.sets for gene in item.members}
    names = [*sorted(members), *map("other{}".format, range(_GENE_COUNT))]
    for sizes in ((3, 3), (10, 10), (20, 40)):
        table = pd.DataFrame(inputs.values[:_GENE_COUNT, -sum(sizes) :], names[:_GENE_COUNT])
        table.rename(columns="s{:02}".format, inplace=True)
        table.to_csv(directory / "matrix.tsv", sep="\t")
        sheet = pd.DataFrame({"group": ["a"] * sizes[0] + ["b"] * sizes[1]}, table.columns)
        options = {"samples": sheet, "normalize": "none", "technical_replicates": "none", **GROUPS}
        model = degbench.analyze_contrast(table, **options).fit.model
        match = partial(match_sets, [collection], model, GeneSetSettings())
        test = partial(build_set_table, model, match(), np.zeros(sum(sizes)))
        kernel = partial(_run_camera, model, match())
        alone, whole = time_call(kernel), time_call(match) + time_call(test)
        script = Path(__file__).with_suffix(".R")
        run_command(["Rscript", script, "matrix.tsv", sizes[0], "sets.gmt"], directory)
        peer = list(map(float, (directory / "seconds").read_text().split()))
        expected = pd.read_csv(directory / "camera", sep="\t", index_col=0)["PValue"]
        actual = test().set_index("set")["camera_p_value"]
        assert_allclose(actual[expected.index], expected, 1e-4)
        yield {
            "Samples": "{} v {}".format(*sizes),
            "camera alone (s)": alone,
            "R camera": peer[1] / alone,
            "Matching, both tests, table (s)": whole,
            "R ids2indices and camera": sum(peer) / whole,
        }
