"""`degbench.load_dataset`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

import pandas as pd

from degbench.api.options import DatasetOptions, Source
from degbench.settings.base import check_keys
from degbench.settings.contrast import PreprocessingSettings, SourceSettings
from degbench.sources.cel.detection import expand_directories
from degbench.sources.dataset import Dataset
from degbench.sources.download.cache import get_cache_directory
from degbench.sources.download.lock import use_lock
from degbench.sources.load import load_source


def get_lock_path(options: DatasetOptions) -> Path | None:
    return Path(path).expanduser().resolve() if (path := options.get("lock_file")) else None


def load_dataset(source: Source, **options: Unpack[DatasetOptions]) -> Dataset:
    """Read a data set, with its values as deposited. No argument is changed.

    `source` is an accession, a path, a genes × samples DataFrame, an AnnData or a `Dataset`.
    The keywords are those of a data set in the configuration; `samples` and `annotation` may be
    DataFrames. Those of preprocessing, such as `scale`, are applied by `analyze_contrast`.
    `lock_file` records the downloads, and raises `LockError` for one that was revised.
    """
    check_keys(options, sorted(DatasetOptions.__optional_keys__))
    frames = {
        k: pd.DataFrame(v)
        for k, v in options.items()
        if isinstance(v, pd.DataFrame | pd.Series) and k != "exclude"
    }
    is_in_memory = not isinstance(source, str | PathLike | list | tuple | None)
    keys = {key: value for key, value in options.items() if key not in frames and value is not None}
    settings = SourceSettings.from_options(
        keys | {"source": type(source).__name__ if is_in_memory else source}
    )
    if isinstance(source, Dataset):
        keys = source.preprocessing.model_dump() | keys
    preprocessing = PreprocessingSettings.from_options(keys)
    with use_lock(lock_path := get_lock_path(options)):
        data = source if is_in_memory else None
        tables = frames.get("samples"), frames.get("annotation")
        dataset = load_source(settings, data, *tables, scale=preprocessing.scale)
    downloads = (
        get_cache_directory() / file.name for file in dataset.description.files if file.url
    )
    local_files = (
        path.resolve() for path in expand_directories(settings.local_files) if path.exists()
    )
    paths = (*dataset.input_paths, *downloads, *local_files, *filter(None, [lock_path]))
    return replace(dataset, preprocessing=preprocessing, input_paths=paths)
