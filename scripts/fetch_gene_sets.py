import json

import degbench.common.process_setup  # noqa: F401
from degbench.pipeline.job import run_job
from degbench.sources.gene_sets.collections import load_collections

with run_job(snakemake) as job:
    load_collections(job.params.names)
    (job.directory / "names.json").write_text(json.dumps(job.params.names))
