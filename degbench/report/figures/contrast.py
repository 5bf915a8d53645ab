"""The figures of one contrast."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from degbench.analysis.result import UNREPORTED_TABLES, ContrastTables
from degbench.report.figure_index import CONTRAST_FIGURES
from degbench.report.figures import counts, genes, normalization, overlap, samples
from degbench.report.figures.chart import Chart, save_charts
from degbench.report.figures.study import draw_study
from degbench.report.figures.style import use_style
from degbench.settings.calibration import CALIBRATION_PLOTS
from degbench.studies.summary import Summary


def save_contrast_figures(results: Path, directory: Path) -> None:
    """Draw the tables and advice saved in `results`, into `directory`."""
    tables = ContrastTables.load(results, UNREPORTED_TABLES)
    charts = chain(draw_contrast(tables), draw_study(Summary.load(results, "advice")))
    save_charts(charts, directory, [*CONTRAST_FIGURES, *CALIBRATION_PLOTS])


def draw_contrast(tables: ContrastTables) -> Iterator[Chart]:
    """Lazily draw each of `CONTRAST_FIGURES` that applies to `tables`."""
    for draw in (
        samples.draw_distributions,
        normalization.draw_normalization,
        counts.draw_libraries,
        counts.draw_variance_trend,
        samples.draw_sample_pca,
        genes.draw_volcano,
        genes.draw_p_values,
        genes.draw_top_genes,
        genes.draw_heat_map,
        overlap.draw_matrix,
        overlap.draw_dendrogram,
        overlap.draw_method_pca,
        overlap.draw_upset,
    ):
        with use_style():
            chart = draw(tables)
        if chart:
            yield chart
