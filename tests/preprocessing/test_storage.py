import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from degbench.common.errors import InputError
from degbench.preprocessing import storage
from degbench.preprocessing.file_names import DATASET_FILES
from tests.preprocessing.builders import (
    load_case,
    run_preprocessing,
)
from tests.support import ROOT


@pytest.mark.parametrize("case", ["linear-negatives", "awkward-ids"])
def test_storage_round_trip(case, tmp_path):
    saved = run_preprocessing(load_case(case))
    storage.save_dataset(saved, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(DATASET_FILES)
    loaded = storage.open_dataset(tmp_path)
    assert_array_equal(loaded.dataset.values, saved.dataset.values)
    assert_array_equal(loaded.floored, saved.floored)
    pd.testing.assert_frame_equal(loaded.dataset.probes, saved.dataset.probes)
    pd.testing.assert_frame_equal(loaded.dataset.samples, saved.dataset.samples)
    assert loaded.dataset.description == saved.dataset.description
    assert loaded.dataset.notes == saved.dataset.notes
    assert loaded.dataset.values.flags.f_contiguous
    assert not loaded.dataset.values.flags.writeable


def test_floor_mask_is_empty_without_a_floor(tmp_path):
    storage.save_dataset(run_preprocessing(load_case("clean")), tmp_path)
    assert np.load(tmp_path / "floored.npy").size == 0
    assert storage.open_dataset(tmp_path).floored is None


def test_file_names_import_no_numerical_library():
    code = "import sys, degbench.preprocessing.file_names; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert {"numpy", "pandas"}.isdisjoint(modules)


def test_open_dataset_rejects_a_missing_record_or_unknown_format(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        storage.open_dataset(tmp_path)
    (tmp_path / "prepared.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match=r"(?s)format.*should be 1"):
        storage.open_dataset(tmp_path)
