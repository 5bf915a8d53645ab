"""`degbench.analyze_contrast`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from degbench.analysis.main_fit import MainFit
from degbench.analysis.model import ContrastModel
from degbench.api.checks import CheckResult
from degbench.api.dataset import get_lock_path, load_dataset
from degbench.api.options import ContrastOptions, DatasetOptions, Source
from degbench.api.result import ContrastResult
from degbench.methods.method import Method
from degbench.methods.plugins import load_registry
from degbench.methods.registry import get_method
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.settings.base import check_keys, convert_to_list
from degbench.settings.contrast import AnalysisSettings, ContrastSettings
from degbench.settings.findings import GeneSetSettings
from degbench.sources.download.lock import use_lock
from degbench.sources.files import resolve_path
from degbench.sources.gene_sets.collections import Collection, load_collections


def analyze_contrast(source: Source, **options: Unpack[ContrastOptions]) -> ContrastResult:
    """Test one contrast, test minus reference. No argument is changed.

    `source` and the data set's keywords are as for `load_dataset`. The others are the keys of a
    contrast (`by`, `reference`, `test`, `where`, `adjust_for`, `method`, …) and `seed`,
    `permutations`, `fdr`, `overlap_p_value`, `plugins` and `gene_sets`, which may also be a dict
    of names and genes. Raises `InputError` for unusable input.
    """
    check_keys(options, sorted(ContrastOptions.__optional_keys__))
    keys: dict[str, Any] = dict(options)
    plugins = [
        Path(entry).expanduser().resolve() if isinstance(entry, str | PathLike) else entry
        for entry in convert_to_list(keys.get("plugins") or [])
    ]
    if isinstance(method := keys.get("method"), Method):
        keys["method"], plugins = method.name, [*plugins, method]
    if isinstance(frame := keys.get("published_table"), pd.DataFrame):
        keys["published_table"] = "DataFrame"
    else:
        frame = None
    own_sets = keys.pop("gene_sets") if isinstance(keys.get("gene_sets"), Mapping) else None
    set_settings = GeneSetSettings.from_options(keys)
    settings, analysis = ContrastSettings.from_options(keys), AnalysisSettings.from_options(keys)
    registry = load_registry(plugins)
    if settings.method:
        get_method(settings.method, registry)  # fail before any download
    is_file = settings.published_table and frame is None
    paths = [resolve_path(str(settings.published_table)).resolve()] if is_file else []
    with use_lock(get_lock_path(options)):
        collections = load_collections(set_settings.gene_sets)
    collections += [] if own_sets is None else [Collection.from_mapping(own_sets)]
    paths += (collection.path for collection in collections if collection.path)
    dataset = load_dataset(
        source, **{k: keys[k] for k in DatasetOptions.__optional_keys__ & keys.keys()}
    )
    deposited = replace(dataset, values=dataset.values.copy("F")) if settings.checks else None
    model = ContrastModel.from_dataset(
        preprocess_dataset(dataset, dataset.preprocessing), settings, analysis
    )
    del dataset  # frees the values of all samples before the fit
    fit, checks, matched = MainFit(model, registry), [], None
    if collections:
        from degbench.gene_sets.matching import match_sets
        from degbench.gene_sets.summary import check_gene_sets

        matched = match_sets(collections, model, set_settings)
        checks.append(CheckResult(check_gene_sets(model, matched)))
    if deposited:
        from degbench.checks.run import run_check

        checks += [
            CheckResult(run_check(name, settings, deposited, fit, frame))
            for name in settings.checks
        ]
    paths += (path for path in plugins if isinstance(path, Path))
    return ContrastResult(fit, [*model.dataset.input_paths, *paths], checks, matched)
