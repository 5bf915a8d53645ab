"""`degbench.replicate_contrasts` and its result."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from degbench.api.result import ContrastResult
from degbench.api.staging import stage_files
from degbench.common.errors import InputError
from degbench.replication.study import StudyResult
from degbench.replication.summary import describe_absent, summarize_replication
from degbench.settings.base import convert_to_list
from degbench.settings.contrast import AnalysisSettings
from degbench.settings.findings import ReplicationSettings
from degbench.studies.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Replication:
    """Several studies' contrasts, combined by gene."""

    conclusion: str
    genes: pd.DataFrame
    studies: pd.DataFrame
    concordance: pd.DataFrame

    def __init__(
        self, summary: Summary, settings: ReplicationSettings, input_paths: Sequence[Path]
    ) -> None:
        self._summary, self._settings, self._input_paths = summary, settings, input_paths
        self.conclusion = summary.outline.conclusion
        self.genes, self.studies, self.concordance = (
            summary.tables[name].copy(deep=False) for name in ("genes", "studies", "concordance")
        )

    def draw_forest(self, *symbols: str | Iterable[str]) -> Figure:
        """Plot each study's change of these genes, and the pooled change."""
        from degbench.report.figures.replication import draw_forest

        names = [name for entry in symbols for name in convert_to_list(entry)]
        names = ReplicationSettings.parse(
            {**dict(self._settings), "forest_genes": names}
        ).forest_genes
        if message := describe_absent(names, self._summary.tables["genes"]):
            raise InputError(message)
        return draw_forest(self._summary, names or self._settings.forest_genes).figure

    @cached_property
    def figures(self) -> dict[str, Figure]:
        from degbench.report.figures.replication import draw_concordance

        return {"forest": self.draw_forest(), "concordance": draw_concordance(self._summary).figure}

    def write(self, directory: str | PathLike[str]) -> None:
        """Write the files of the workflow's `results/replications/NAME`, and a report."""
        from degbench.report.figures.replication import save_replication
        from degbench.report.html.page import write_report
        from degbench.report.html.sections import load_replication_section

        with stage_files(directory, self._input_paths, "replication.json") as staged:
            save_replication(self._summary, self._settings.forest_genes, staged)
            write_report(staged / "report.html", [], [], [load_replication_section(staged)])

    def __repr__(self) -> str:
        return f"Replication\n  {self.conclusion}"

    def _repr_html_(self) -> str:
        rows = self.genes.iloc[:10, :9].to_html(index=False, float_format="{:.3g}".format)
        return f"<strong>Replication</strong><p>{escape(self.conclusion)}</p>{rows}"


def replicate_contrasts(
    results: Mapping[str, ContrastResult] | Iterable[ContrastResult],
    *,
    min_studies: int = 2,
    forest_genes: str | Iterable[str] = (),
    fdr: float = 0.05,
) -> Replication:
    """Find the genes that change, in one direction, in at least `min_studies` of the `results`.

    They come from `analyze_contrast`, in a list or by name. No argument is changed. Raises
    `InputError` if two of them share samples.
    """
    if not isinstance(results, Mapping):
        results = {f"study {n}": item for n, item in enumerate(convert_to_list(results), 1)}
    if not all(isinstance(result, ContrastResult) for result in results.values()):
        raise InputError("`results` must come from analyze_contrast")
    settings = ReplicationSettings.parse(
        {"contrasts": list(results), "min_studies": min_studies, "forest_genes": forest_genes}
    )
    fits = [result.fit for result in results.values()]
    studies = list(map(StudyResult.from_fit, settings.contrasts, fits, strict=True))
    threshold = AnalysisSettings.parse({"fdr": fdr}).fdr
    summary = summarize_replication("", studies, settings, threshold)
    return Replication(
        summary, settings, [p for item in results.values() for p in item.input_paths]
    )
