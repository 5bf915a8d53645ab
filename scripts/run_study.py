from pathlib import Path

import degbench.common.process_setup  # noqa: F401
from degbench.methods.plugins import load_registry
from degbench.pipeline.job import run_job
from degbench.preprocessing.storage import open_dataset
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.studies import Studies
from degbench.settings.workflow import DatasetSettings
from degbench.studies.run import run_study_part

with run_job(snakemake) as job:
    params, name, part = job.params, job.wildcards.study, int(job.wildcards.part)
    job.record_inputs([params.dataset.get("truth")])
    records = run_study_part(
        name,
        Studies.parse({name: params.study}).enabled[name],
        job.wildcards.source,
        part,
        AnalysisSettings.parse(params.analysis),
        load_registry(params.plugins),
        DatasetSettings.parse(params.dataset) if job.input else None,
        open_dataset(Path(job.input[0]).parent) if job.input else None,
    )
    records.save(job.directory / f"part-{part}.npz")
