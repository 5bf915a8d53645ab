"""Run one stage of a contrast's calibration."""

from dataclasses import replace

import numpy as np

from degbench.calibration.loops import DepthLoop, ErrorRateLoop, PowerCurveLoop
from degbench.calibration.noise import NoiseModel
from degbench.calibration.tables import list_depth_rows
from degbench.common.errors import InputError
from degbench.common.streams import create_stream
from degbench.methods.model.spec import ModelSpec
from degbench.methods.registry import MethodRegistry
from degbench.settings.calibration import CalibrationSettings
from degbench.settings.contrast import AnalysisSettings
from degbench.studies.records import Records

BOOTSTRAP_STREAM_KEY = "calibration arrays"


@np.errstate(all="ignore")  # genes and methods without a result are NaN
def run_calibration_stage(
    stage: str,
    spec: ModelSpec,
    settings: CalibrationSettings,
    registry: MethodRegistry,
    analysis: AnalysisSettings,
    chosen_method: str | None = None,
) -> Records:
    """Run "errors" or "power". If `spec` is unsupported, the records hold only `skip_reason`."""
    if not spec.options.is_logged:
        return Records(metadata={"skip_reason": "it needs logarithms, and `transform` is none"})
    try:
        noise = NoiseModel(spec)
    except InputError as error:
        return Records(metadata={"skip_reason": str(error)})
    options = replace(spec.options, seed=analysis.seed, permutations=analysis.permutations)
    arguments = settings, registry, options, noise, analysis.fdr, chosen_method
    if stage == "errors":
        records = ErrorRateLoop(*arguments).run_replicates(settings.draws)
        return replace(records, metadata={"shape": noise.shape._asdict()})
    records = PowerCurveLoop(*arguments).run_replicates(settings.power_draws)
    rng = create_stream(analysis.seed, BOOTSTRAP_STREAM_KEY)
    margin = noise.bootstrap_variance_margin(noise.sample_genes(settings.genes, rng), rng)
    records.metadata["variance_margin"] = margin
    if spec.counts:
        depths = DepthLoop(*arguments).run_replicates(settings.power_draws)
        median_size = np.median(spec.counts.values.sum(axis=1))
        records.metadata["depths"] = list_depth_rows(depths, settings.fold_changes, median_size)
    return records
