"""Jeanmougin's gene-list analysis: the overlap between the tests' lists."""

import numpy as np
import pandas as pd

from degbench.analysis.overlap import compare_lists
from degbench.common.arrays import Bools
from degbench.common.errors import MethodError
from degbench.methods.method import Method
from degbench.settings.studies import GeneListsSettings
from degbench.studies.loop import Draw, Metrics, Study, build_grid, compute_p_values
from degbench.studies.records import Cell, Records
from degbench.studies.summary import Plot, Summary


def get_gene_lists(records: Records, cell: Cell) -> dict[str, Bools]:
    names = (name for name in records.methods if records.has_values(cell, name, "called"))
    return {name: records.get_values(cell, name, "called")[0] > 0 for name in names}


class GeneListsStudy(Study[GeneListsSettings]):
    stream_key, factor_keys = "gene_lists", ("source",)
    has_control = True

    def list_cells(self) -> list[Cell]:
        return build_grid(source=[self.source])

    def draw_data(self, cell: Cell, rng: np.random.Generator) -> Draw:
        return Draw(self.reseed_spec(self.inputs[self.source].spec, rng))

    def measure_method(self, cell: Cell, draw: Draw, method: Method) -> Metrics:
        if np.isnan(p_values := compute_p_values(method, draw.spec)).all():
            raise MethodError("it gives no p-values on these data")
        sizes = (*draw.spec.group_sizes, len(p_values))
        return {"called": p_values < self.settings.level, "sizes": sizes}

    def summarize_records(self, records: Records) -> Summary:
        summary = Summary.create(
            "Gene lists (Jeanmougin, Table 1 and Figure 2)",
            f"Each test lists its genes with p < {self.settings.level:g} (an assumed level).",
        )
        rows = []
        for cell in records.cells:
            lists = get_gene_lists(records, cell)
            sizes = records.get_values(cell, next(iter(lists)), "sizes")[0].astype(int)
            counts = dict(zip(("reference", "test", "probes"), sizes, strict=True))
            counts |= {self.methods[name].label: called.sum() for name, called in lists.items()}
            rows.append({**cell, **counts})
            if len(lists) > 2:
                plot = Plot(
                    name=self.settings.format_plot_name("lists", cell["source"]),
                    title=f"How the tests' lists relate: {cell['source']}",
                    caption="Shared genes (list sizes in brackets), Ward's clustering on Jaccard "
                    "distances, and principal components. The control draws p-values at random.",
                    kind="lists",
                )
                summary.add_plot(compare_lists(lists).pairs.assign(source=cell["source"]), plot)
        summary.add_table("list_sizes", pd.DataFrame(rows), "Samples, probes and each test's list")
        return summary
