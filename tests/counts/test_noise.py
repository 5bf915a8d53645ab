"""The default's error rate on real counts, with changes planted by thinning."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.count_noise import measure_split
from degbench.methods.model.spec import MethodOptions
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.settings.studies import NoiseBenchmarkSettings
from degbench.studies.loop import Draw
from degbench.studies.real_noise.noise_benchmark import NoiseBenchmarkStudy
from tests.counts.support import load_case


@pytest.mark.slow
def test_the_default_holds_where_a_small_noisy_group_misleads_voom():
    pool = load_case("pickrell_40v29").spec.counts.values
    rows = (row for draw in range(100) for row in measure_split(pool, (3, 7), draw, ["voom"], 2))
    fdr = pd.DataFrame(rows).groupby("method")["fdr"].mean()
    assert fdr["default"] < 0.1 < 0.15 < fdr["voom"]


def test_the_noise_benchmark_thins_the_samples_own_reads():
    spec = load_case("pickrell_40v29").spec
    settings = NoiseBenchmarkSettings.parse({"sizes": [[10, 10]], "designs": "two_groups"})
    inputs = {"study": Draw(spec, labels=("A", "B"))}
    study = NoiseBenchmarkStudy(settings, BUILT_IN_METHODS, MethodOptions(), "study", inputs)
    draw = study.draw_data(cell := study.list_cells()[1], np.random.default_rng(0))
    assert cell["within_pool"]
    for reads in draw.spec.counts.values[:, ~draw.changed]:
        assert any(np.isin(reads, sample).all() for sample in spec.counts.values)
    metrics = study.measure_method(cell, draw, BUILT_IN_METHODS["quasi_likelihood"])
    assert metrics["power"] > 0.4 and metrics["realized_fdr"] < 0.3
