"""The figures that only sequencing counts have."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from degbench.analysis.result import ContrastTables
from degbench.report.figures.chart import Chart
from degbench.report.figures.palette import DARK, LIGHT
from degbench.report.figures.samples import scatter_samples
from degbench.report.figures.style import create_figure

_MAX_POINTS = 8000


def format_read_axis(axes: Axes, samples: pd.DataFrame) -> None:
    axes.set(xlabel="Reads in genes", xlim=(0, 1.08 * samples["library_size"].max()))
    axes.xaxis.set_major_formatter(EngFormatter())


def draw_libraries(tables: ContrastTables) -> Chart | None:
    if "library_size" not in (samples := tables.samples):
        return None
    figure, axes = create_figure()
    format_read_axis(axes, samples)
    axes.set_ylabel("Genes with a read")
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    scatter_samples(axes, tables, "library_size", "genes_detected")
    caption = (
        "Each point is a sample. One with far fewer reads is noisier, which voom's weights allow "
        "for. Few genes for its reads suggest degraded or over-amplified RNA, and many suggest "
        "contamination, such as genomic DNA."
    )
    data = samples[["sample", "group", "library_size", "genes_detected"]]
    return Chart("sample_libraries", "Library size and genes detected", caption, figure, data)


def draw_variance_trend(tables: ContrastTables) -> Chart | None:
    if (genes := tables.variance_trend).empty:
        return None
    shown = genes.sample(min(len(genes), _MAX_POINTS), random_state=0).sort_values("mean_log_count")
    figure, axes = create_figure()
    axes.plot(shown["mean_log_count"], shown["root_sd"], ".", c=LIGHT, ms=3, mew=0)
    axes.plot(shown["mean_log_count"], shown["trend"], color=DARK)
    axes.set(xlabel="Mean log2 count", ylabel="Square root of the residual SD", ylim=(0, None))
    caption = (
        "Each point is a tested gene. The curve gives voom's weights: where it is high, a count "
        "weighs less. It usually falls as counts rise, and may turn up among the highest. A dip at "
        "its left end means that too many genes with few reads were kept."
    )
    return Chart("sample_variance_trend", "The mean-variance trend", caption, figure, shown)
