"""Build the labelled inputs that a study draws from, given a configured data set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from degbench.analysis.model import ContrastModel
from degbench.analysis.variants import Variant, VariantBuilder
from degbench.common.arrays import Bools
from degbench.common.errors import DownloadError, InputError, format_list
from degbench.preprocessing.dataset import PreprocessedDataset
from degbench.settings.contrast import (
    AnalysisSettings,
    ContrastSettings,
)
from degbench.settings.studies import StudySettings
from degbench.settings.workflow import DatasetSettings
from degbench.sources.latin_square import LATIN_SQUARE_TITLE, build_concentrations
from degbench.sources.load import load_source
from degbench.sources.tables.sheets import read_sheet
from degbench.studies.loop import Draw

type _Inputs = Iterator[tuple[str, Draw]]
_PREPROCESSINGS: list[tuple[str, str, Variant]] = [
    # Label, frozen stream key, settings.
    ("as deposited", "as deposited", {"transform": "none", "normalize": "none"}),
    ("log2", "log2", {"transform": "log2", "normalize": "none"}),
    (
        "quantile-normalised log2",
        "quantile-normalised log2",
        {"transform": "log2", "normalize": "quantile"},
    ),
]
_RMA: tuple[str, str, Variant] = "RMA", "RMA", {"scale": "auto", "normalize": "none"}
_PAIR_STREAM_KEY = "experiments {} and {}"
_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def _build_model(dataset: PreprocessedDataset, contrast: ContrastSettings) -> ContrastModel:
    return ContrastModel.from_dataset(dataset, contrast, AnalysisSettings())


def _iterate_variants(settings: DatasetSettings, contrast: ContrastSettings) -> _Inputs:
    dataset = load_source(settings, scale=settings.scale)
    builder = VariantBuilder(dataset, settings, contrast)
    for label, key, variant in [_RMA] if dataset.description.chip else _PREPROCESSINGS:
        model = builder.build_model({**variant, "min_expression": None})
        yield label, Draw(model.spec, stream_key=key)


def _build_preprocessings(
    settings: DatasetSettings, contrast: ContrastSettings, omissions: list[str]
) -> dict[str, Draw]:
    """Use both the deposited values and the CEL files, where an accession has them."""
    inputs = dict(_iterate_variants(settings, contrast))
    if other := settings.switch_raw_data():
        try:
            inputs |= _iterate_variants(other, contrast)
        except (InputError, DownloadError) as error:
            omitted = "RMA is" if other.use_raw_data else "The deposited values are"
            omissions.append(f"{omitted} left out: {str(error).rstrip('.')}")
    return {label: inputs[label] for label, *_ in (*_PREPROCESSINGS, _RMA) if label in inputs}


def _iterate_experiment_pairs(preprocessed: PreprocessedDataset) -> _Inputs:
    """Yield each pair of consecutive experiments of a Latin square."""
    dataset = preprocessed.dataset
    if not dataset.description.title.startswith(LATIN_SQUARE_TITLE):
        raise InputError(
            "the data set needs `truth` and contrasts, as it is not the Latin square, whose CEL "
            "files have names that end like U133A_Mer_Latin_Square_Expt1_R1.CEL"
        )
    spikes = build_concentrations(dataset.samples["experiment"]).reindex(dataset.probes.index)
    experiments = dataset.samples["experiment"].astype(int).to_numpy()
    for first in np.intersect1d(experiments, experiments - 1):
        masks = experiments == first, experiments == first + 1
        before, after = (spikes.loc[:, mask].mean(axis=1) for mask in masks)
        groups = {"by": "experiment", "reference": str(first), "test": str(first + 1)}
        model = _build_model(preprocessed, ContrastSettings.parse(groups))
        spec, tested = model.spec, model.selection.tested
        before, after = before[tested], after[tested]
        changed, doubled = before.notna() & (before != after), (after == 2 * before) & (before > 0)
        stream_key = _PAIR_STREAM_KEY.format(first, first + 1)
        draw = Draw(spec, changed.values, doubled.values, stream_key=stream_key)
        yield f"experiments {first} and {first + 1}", draw


def _read_truth(path: Path, contrast_name: str, probes: pd.Index, tested: Bools) -> Bools:
    table = read_sheet(path).rename(columns=str.casefold)
    if len(unknown := table.index.difference(probes)):
        raise InputError(f"{path.name} lists probes not in the data: {format_list(unknown, 5)}")
    column = next((name for name in (contrast_name.casefold(), "changed") if name in table), None)
    if column:
        flags = table[column].str.casefold().map(_BOOLEANS)
        if flags.isna().any():
            invalid = format_list(table.loc[flags.isna(), column].unique(), 5)
            raise InputError(f"{path.name}: '{column}' must hold 1 or 0, not {invalid or 'blanks'}")
        table = table[flags.astype(bool)]
    elif len(table.columns):
        raise InputError(
            f"{path.name} must be a single column of changed probes, or have a column of 1 and 0 "
            f"named 'changed' or '{contrast_name}'; it has {format_list(table.columns)}"
        )
    changed = probes[tested].isin(table.index)
    if changed.all() or not changed.any():
        raise InputError(f"{path.name} must mark some of the tested probes as changed, but not all")
    return changed


def build_inputs(
    study: StudySettings,
    source: str,
    settings: DatasetSettings,
    dataset: PreprocessedDataset,
    omissions: list[str],
) -> dict[str, Draw]:
    """Append to `omissions` the cause of each input that is left out."""
    if study.input_kind != "truth":
        contrast = settings.contrasts[source.partition("/")[2]]
        if study.input_kind == "preprocessings":
            if dataset.scale == "counts":
                raise InputError("it compares the preprocessings of arrays, and these are counts")
            return _build_preprocessings(settings, contrast, omissions)
        if study.input_kind == "pools" and not dataset.is_logged:
            raise InputError("planting fold changes needs logarithms, and `transform` is none")
        model = _build_model(dataset, contrast)
        return {source: Draw(model.spec, labels=model.design.labels)}
    if settings.truth is None:
        return dict(_iterate_experiment_pairs(dataset))
    inputs, probes = {}, dataset.dataset.probes.index
    for name, contrast in settings.contrasts.items():
        model = _build_model(dataset, contrast)
        changed = _read_truth(Path(settings.truth), name, probes, model.selection.tested)
        inputs[name] = Draw(model.spec, changed)
    return inputs
