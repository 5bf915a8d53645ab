import json
from contextlib import suppress

import degbench.common.process_setup  # noqa: F401
from degbench.common.errors import DownloadError, InputError
from degbench.pipeline.job import run_job
from degbench.settings.contrast import SourceSettings
from degbench.sources.load import fetch_source

with run_job(snakemake) as job:
    states = fetch_source(settings := SourceSettings.parse(job.params.source))
    if job.params.needs_both_kinds and (other := settings.switch_raw_data()):
        with suppress(DownloadError, InputError):  # the study does without, and gives the cause
            fetch_source(other)
    (job.directory / f"{job.wildcards.dataset}.json").write_text(json.dumps(states))
