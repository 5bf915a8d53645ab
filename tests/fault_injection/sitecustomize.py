"""With this directory on PYTHONPATH, a job whose log matches $KILL_JOBS is killed as it starts."""

import os
import re
import signal
import sys


def kill_matching_job(event, arguments):
    if event == "tempfile.mkdtemp":
        job = getattr(sys.modules["__main__"], "snakemake", None)
        if hasattr(job, "log") and re.search(os.environ["KILL_JOBS"], str(job.log)):
            os.kill(os.getpid(), signal.SIGKILL)


if os.environ.get("KILL_JOBS"):
    sys.addaudithook(kill_matching_job)
