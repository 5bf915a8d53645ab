"""Advice for designs beyond two plain groups, against direct simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import degbench
from degbench.calibration.designs import DesignSampler
from degbench.calibration.loops import RANDOM
from degbench.methods.model.linear_model import LinearModel, get_plain_model
from degbench.methods.numerics.multiplicity import find_discoveries
from tests.api.test_designs import DESIGNS, analyze_study

GENE_COUNT, PLANTED_COUNT = 1500, 150
ADJUSTMENTS = {
    "paired": "subject:pairs",
    "adjusted": "age:numeric",
    "random": "subject:random",
}


def simulate_study(design, size, rng, change=0.0):
    """`size` subjects per group. Age is confounded with the group, and subjects differ widely."""
    repeats = 2 if design == "random" else 1
    group = np.repeat([0, 1], size * repeats)
    subject = (
        np.arange(len(group)) % size if design == "paired" else np.arange(len(group)) // repeats
    )
    age = np.resize([-1.0, 1.0, -0.5, 0.5], len(group)) + group
    sd = np.sqrt(0.36 * 8 / rng.chisquare(8, GENE_COUNT))
    values = rng.normal(9, 1.5, GENE_COUNT) + sd * rng.normal(size=(len(group), GENE_COUNT))
    if design == "adjusted":
        values += age[:, None] * rng.normal(0, 0.3, GENE_COUNT)
    else:
        values += sd * rng.normal(size=(subject.max() + 1, GENE_COUNT))[subject]
    # As in calibration, a third of the changed genes change 2-fold, and the rest less or more.
    changes = (
        change * np.resize(np.log2([1.5, 2, 4]), PLANTED_COUNT) * rng.choice([-1, 1], PLANTED_COUNT)
    )
    values[:, :PLANTED_COUNT] += group[:, None] * changes
    ids = [f"s{index}" for index in range(len(group))]
    samples = pd.DataFrame({"group": group, "subject": subject + 1, "age": age}, ids)
    frame = pd.DataFrame(values.T, [f"g{index}" for index in range(GENE_COUNT)], ids)
    return degbench.analyze_contrast(
        frame,
        samples=samples,
        by="group",
        reference=0,
        test=1,
        adjust_for=ADJUSTMENTS[design],
        method="limma",
        normalize="none",
    )


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("design", ADJUSTMENTS)
def test_the_advised_size_gives_the_target_power(design):
    rng = np.random.default_rng(0)
    calibration = degbench.calibrate_methods(simulate_study(design, 8, rng), draws=200)
    assert calibration.verdicts.set_index("method").loc["limma", "verdict"] == "holds"
    sizes = calibration.sample_sizes.set_index(["method", "genes", "fold_change"])
    size = int(sizes.loc[("limma", RANDOM, 2), "n_per_group"])

    def simulate_power(size):
        fits = (simulate_study(design, size, rng, 1).fit for _ in range(40))
        calls = (find_discoveries(fit.result.scores.p_value[0], 0.05) for fit in fits)
        return np.mean([called[1:PLANTED_COUNT:3] for called in calls])

    assert simulate_power(size - 2) < 0.8 < simulate_power(size + 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slope", "groups", "random_interaction"])
def test_every_design_gets_advice(name):
    result = analyze_study(DESIGNS[name], 0.01)
    options = {"draws": 200, "power_draws": 2, "genes": 100, "sizes": [2, 12, 30]}
    calibration = degbench.calibrate_methods(result, **options)
    row = calibration.verdicts.set_index("method").loc[result.method]
    assert 0.03 < row["false_positive_rate"] < 0.06
    assert calibration.sample_sizes["n_per_group"].notna().any()


def test_a_chosen_method_is_calibrated_although_it_ignores_the_covariates():
    result = analyze_study(DESIGNS["between_blocks"] | {"method": "welch"})
    options = {"draws": 200, "power_draws": 2, "genes": 100, "sizes": [2, 12]}
    assert "welch" in degbench.calibrate_methods(result, **options).inflated


def test_resized_designs_keep_subjects_whole():
    groups, blocks = np.repeat([0, 1], 4), np.tile(np.arange(4), 2)
    paired = LinearModel.from_groups(groups, 1.0 * (blocks[:, None] == [1, 2, 3]))
    model = DesignSampler(replace(paired, blocks=blocks)).get_design((9, 9), 0).model
    assert model.group_sizes == (9, 9)
    assert model.basis.shape[1] == 10
    nested = replace(get_plain_model(6, 6), blocks=np.arange(12) // 3, correlation=0.5)
    model = DesignSampler(nested).get_design((5, 5), 0).model
    assert np.bincount(model.blocks).tolist() == [3] * 10
