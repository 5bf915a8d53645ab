import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.preprocessing.storage import save_dataset
from degbench.settings.contrast import PreprocessingSettings
from degbench.settings.workflow import DatasetSettings
from degbench.sources.load import load_source

with run_job(snakemake) as job:
    settings = DatasetSettings.parse(job.params.dataset)
    job.record_inputs(settings.local_files)
    preprocessing = PreprocessingSettings.from_options(job.params.dataset)
    dataset = load_source(settings, scale=preprocessing.scale)
    save_dataset(preprocess_dataset(dataset, preprocessing), job.directory)
