"""Data sets and designs for the design, preprocessing and quality tests."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from degbench.design.builder import build_design
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.settings.contrast import ContrastSettings, PreprocessingSettings, SourceSettings
from degbench.sources.dataset import Dataset, Description
from degbench.sources.load import load_source
from degbench.sources.value_type.scale import attach_value_type
from tests.support import DATA, ROOT, SHARED

_GEO_MIRROR = SHARED / "mirror/geo"
_SOURCES = {
    "GSE42872": {
        "source": _GEO_MIRROR / "series/GSE42nnn/GSE42872/matrix/GSE42872_series_matrix.txt.gz"
    },
    "GSE14520": {
        "source": _GEO_MIRROR
        / "series/GSE14nnn/GSE14520/matrix/GSE14520-GPL571_series_matrix.txt.gz"
    },
    "GDS507": {"source": _GEO_MIRROR / "datasets/GDSnnn/GDS507/soft/GDS507.soft.gz"},
    "GSE9750": {
        "source": SHARED / "data/GSE9750/expr.tsv.gz",
        "samples": SHARED / "data/GSE9750/samples.tsv",
    },
    "ALL": {"source": ROOT / "example/expression.tsv.gz", "samples": ROOT / "example/samples.tsv"},
}


@cache
def _load_cached(name):
    paths = _SOURCES.get(name) or {
        "source": DATA / "cases" / name / "GSE9000001_series_matrix.txt.gz"
    }
    dataset = load_source(SourceSettings(**{key: str(path) for key, path in paths.items()}))
    # Array comparisons treat NaN as equal, so an all-NaN case would pass them.
    assert np.isfinite(dataset.values).mean() > 0.5
    return dataset


def load_case(name):
    """Load a real series or a synthetic case, with a writable copy of its values."""
    dataset = _load_cached(name)
    return replace(dataset, values=dataset.values.copy(order="F"))


def make_samples(**fields):
    table = pd.DataFrame({name: [str(cell) for cell in cells] for name, cells in fields.items()})
    return table.set_axis([f"s{index}" for index in range(len(table))])


def make_dataset(values, **description):
    probes = pd.DataFrame({"symbol": ""}, [f"p{index}" for index in range(len(values))])
    samples = make_samples(group=["ab"[2 * i // values.shape[1]] for i in range(values.shape[1])])
    values = np.array(values, float, order="F")
    return attach_value_type(Dataset(values, probes, samples, Description(**description)))


def simulate_log_values(probe_count=1000, sample_count=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, (probe_count, 1)) + rng.normal(0, 0.25, (probe_count, sample_count))


def run_preprocessing(dataset, **settings):
    return preprocess_dataset(dataset, PreprocessingSettings(**settings))


def make_design(samples, **settings):
    default = {} if "by" in settings else {"by": "group", "reference": "a", "test": "b"}
    return build_design(samples, ContrastSettings(**default | settings))


def join_notes(notes, topic):
    return " ".join(note.text for note in notes if note.topic == topic)
