"""Save a preprocessed data set, so that later jobs memory-map it instead of parsing it."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from degbench.common.errors import InputError
from degbench.common.notes import Note
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.preprocessing.file_names import DATASET_FILES
from degbench.settings.contrast import PreprocessingSettings, Scale
from degbench.sources.dataset import Dataset, Description, ValueType

_RECORD, _VALUES, _FLOORED, _PROBES, _SAMPLES = DATASET_FILES


class _Record(BaseModel):
    format: Literal[1] = 1
    centred: bool
    scale: Scale
    settings: PreprocessingSettings
    value_type: ValueType
    description: Description
    notes: tuple[Note, ...]


def save_dataset(preprocessed: PreprocessedDataset, directory: Path) -> None:
    """Write all of `DATASET_FILES`. This is not atomic: pass a temporary directory."""
    dataset, floored = preprocessed.dataset, preprocessed.floored
    np.save(directory / _VALUES, dataset.values)
    np.save(directory / _FLOORED, np.empty(0, dtype=bool) if floored is None else floored)
    dataset.probes.to_feather(directory / _PROBES)
    dataset.samples.to_feather(directory / _SAMPLES)
    record = _Record(
        centred=preprocessed.centred,
        scale=preprocessed.scale,
        settings=dataset.preprocessing,
        value_type=dataset.value_type,
        description=dataset.description,
        notes=dataset.notes,
    )
    (directory / _RECORD).write_text(record.model_dump_json(indent=1), "utf-8")


def open_dataset(directory: Path) -> PreprocessedDataset:
    """Read the output of `save_dataset`. The matrices are memory-mapped and read-only."""
    try:
        record = _Record.model_validate_json((directory / _RECORD).read_bytes())
        values, floored = (np.asarray(np.load(directory / n, "r")) for n in (_VALUES, _FLOORED))
        probes, samples = (pd.read_feather(directory / name) for name in (_PROBES, _SAMPLES))
    except (OSError, EOFError, ValueError) as error:
        problem = f"The preprocessed data in {directory} cannot be read ({error})."
        raise InputError(f"{problem} Delete that directory and run again.") from error
    dataset = Dataset(
        values,
        probes,
        samples,
        record.description,
        record.notes,
        record.settings,
        (),
        record.value_type,
    )
    return PreprocessedDataset(
        dataset, floored if floored.size else None, record.centred, record.scale
    )
