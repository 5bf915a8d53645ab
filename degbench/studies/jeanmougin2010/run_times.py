"""The processor time of each test. It is the only result that differs between runs."""

from time import thread_time

import numpy as np
import pandas as pd

from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec
from degbench.settings.studies import RunTimesSettings
from degbench.studies.loop import Draw, Metrics, Study, build_grid
from degbench.studies.records import Cell, Records
from degbench.studies.summary import Summary

_PRIOR_DF = 4


class RunTimesStudy(Study[RunTimesSettings]):
    stream_key, factor_keys = "run_times", ("size",)
    requires_p_values = False

    def list_cells(self) -> list[Cell]:
        return build_grid(size=self.settings.sizes)

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        # The time of the fitted methods depends on the spread of the variances, so it is realistic.
        count = self.settings.genes
        sd = np.sqrt(0.1 * _PRIOR_DF / rng.chisquare(_PRIOR_DF, count))
        values = rng.normal(8, 2, count) + sd * rng.standard_normal((2, cell["size"], count))
        return Draw(self.reseed_spec(ModelSpec.from_groups(*values), rng))

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        start = thread_time()  # a new spec, so that no method uses another's cached summaries
        method(ModelSpec(draw.spec.group_values, draw.spec.model, draw.spec.options)).to_columns()
        return {"seconds": thread_time() - start}

    def summarize_records(self, records: Records) -> Summary:
        summary = Summary.create(
            "Run times",
            f"Median processor seconds on one thread for {self.settings.genes:,} simulated genes, "
            "p-values included, while other jobs may have been running.",
        )
        table = pd.DataFrame(
            {**cell, "method": m, "seconds": np.nanmedian(records.get_values(cell, m, "seconds"))}
            for cell, m in records.list_measured("seconds")
        )
        summary.add_table("run_times", table, "Seconds per data set")
        return summary
