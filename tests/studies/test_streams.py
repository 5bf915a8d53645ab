"""The first draw of each random stream is pinned: a change of any key changes published results."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from degbench.calibration.loops import ErrorRateLoop, PowerCurveLoop
from degbench.calibration.noise import NoiseModel
from degbench.calibration.run import BOOTSTRAP_STREAM_KEY
from degbench.common.streams import create_stream
from degbench.methods.model.spec import MethodOptions, ModelSpec
from degbench.methods.registry import BUILT_IN_METHODS
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.studies import Studies
from degbench.settings.workflow import DatasetSettings
from degbench.sources.dataset import Dataset, Description, ValueType
from degbench.sources.latin_square import LATIN_SQUARE_TITLE
from degbench.studies import inputs
from degbench.studies.registry import load_study_class

VALUES = np.random.default_rng(0).normal(8, 1, (12, 300))
OPTIONS = MethodOptions(seed=1)
SHIFTED_GENES = {"models": "random", "changed": 40, "sizes": 3}


def draw_first_integers(loop):
    return [loop.create_rng(cell, 0).integers(10**9) for cell in loop.list_cells()]


@pytest.mark.parametrize(
    ("name", "raw_settings", "expected"),
    [
        ("ranking_simulation", SHIFTED_GENES, [318846100]),
        ("fdr_simulation", SHIFTED_GENES, [360780865]),
        ("cutoff_table", {"data": "d/c"}, [889375768, 388898108, 222953136]),
        ("gene_lists", {"data": "d/c"}, [688451709]),
        ("power_simulation", {"models": "M1", "sizes": 5}, [128870906]),
        ("spike_in", {"data": "d"}, [494069791]),
        ("resampling", {"data": "d/c", "sizes": 3}, [229227362]),
        ("run_times", {}, [660686050]),
    ],
)
def test_study_streams_are_pinned_and_ignore_labels(monkeypatch, name, raw_settings, expected):
    samples = pd.DataFrame({"experiment": list("111111222222")}, list("abcdefghijkl"))
    dataset = Dataset(
        VALUES.T.copy(order="F"),
        pd.DataFrame(index=range(300)),
        samples,
        Description(LATIN_SQUARE_TITLE),
    )
    dataset = replace(dataset, value_type=ValueType("log2"))
    monkeypatch.setattr(inputs, "load_source", lambda _, scale: dataset)
    contrast = {"by": "experiment", "reference": "1", "test": "2"}
    dataset_settings = DatasetSettings(source="spkTools", contrasts={"c": contrast})
    settings = Studies.parse({name: raw_settings}).enabled[name]
    source, preprocessed = settings.sources[0], PreprocessedDataset(dataset, None, False)
    draws = {}
    if settings.input_kind:
        draws = inputs.build_inputs(settings, source, dataset_settings, preprocessed, [])
    draws = {f"new {label}" if draw.stream_key else label: draw for label, draw in draws.items()}
    study = load_study_class(name, settings)(settings, BUILT_IN_METHODS, OPTIONS, source, draws)
    assert draw_first_integers(study) == expected


@pytest.mark.parametrize(
    ("loop_class", "expected"),
    [
        (ErrorRateLoop, [671373794, 998730583]),
        (PowerCurveLoop, [495190311, 562832659, 686175109, 905134957]),
    ],
)
def test_calibration_streams_are_pinned(loop_class, expected):
    noise = NoiseModel(ModelSpec.from_groups(VALUES[:6], VALUES[6:]))
    loop = loop_class(
        CalibrationSettings(sizes=[3, 6]), BUILT_IN_METHODS, OPTIONS, noise, 0.05, None
    )
    assert draw_first_integers(loop) == expected


def test_bootstrap_stream_is_pinned():
    assert create_stream(1, BOOTSTRAP_STREAM_KEY).integers(10**9) == 75216362
