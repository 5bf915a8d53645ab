import degbench.common.process_setup  # noqa: F401
from degbench.calibration.run import run_calibration_stage
from degbench.methods.plugins import load_registry
from degbench.pipeline.contrast_input import load_contrast_model
from degbench.pipeline.job import run_job
from degbench.settings.calibration import CalibrationSettings

with run_job(snakemake) as job:
    model, stage = load_contrast_model(job), job.wildcards.stage
    settings = CalibrationSettings.parse(job.params.calibration)
    registry = load_registry(job.params.plugins)
    records = run_calibration_stage(
        stage, model.spec, settings, registry, model.analysis, model.settings.method
    )
    records.save(job.directory / f"{stage}.npz")
