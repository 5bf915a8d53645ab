import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from degbench.report.figure_index import CONTRAST_FIGURES, read_index
from degbench.report.figures import genes
from degbench.report.figures.chart import save_charts
from degbench.report.figures.contrast import draw_contrast
from degbench.report.figures.palette import get_method_style
from degbench.report.figures.study import draw_study
from tests.report.builders import UNSAFE_TEXT, build_study, build_tables, clear_tables

pytestmark = pytest.mark.filterwarnings("error")

COUNT_FIGURES = "sample_libraries", "sample_variance_trend"
USER_RC_PARAMS = {"font.size": 20, "text.usetex": True, "savefig.facecolor": "black"}


def read_texts(svg):
    return {text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")}


def read_names(directory):
    return [entry.name for entry in read_index(directory)]


def draw_curve(method="welch"):
    x = np.geomspace(0.01, 10, 1000)
    (chart,) = draw_study(build_study(pd.DataFrame({"method": method, "x": x, "y": x})))
    return chart


def render_figure(figure, file_format):
    stream = io.BytesIO()
    figure.savefig(stream, format=file_format)
    return stream.getvalue()


@pytest.mark.parametrize(
    "names",
    [
        "welch anova wilcoxon sam rvm limma varmixt smvar control",
        "mann_whitney golub welch t_type stabilized_t_type fold_change control",
    ],
)
def test_methods_of_one_paper_have_distinct_colors(names):
    assert len({get_method_style(name)["color"] for name in names.split()}) == len(names.split())


def test_custom_method_style_is_deterministic():
    assert get_method_style("mine") == {"color": "#663333", "marker": "<"}


def test_saved_charts_are_deterministic_and_ordered(tmp_path):
    data = pd.DataFrame({"x": [1]})
    charts = [
        replace(draw_curve(), name="b", data=None),
        replace(draw_curve(), name="a", data=data),
    ]
    save_charts(charts, tmp_path)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert read_names(tmp_path) == ["b", "a"]
    assert (tmp_path / "a.tsv").read_text() == "x\n1\n"
    assert not (tmp_path / "b.tsv").exists()


def test_expected_name_without_chart_gets_unindexed_placeholder(tmp_path):
    chart = draw_curve()
    save_charts([replace(chart, name="stale")], tmp_path)
    save_charts([chart], tmp_path, ["curve", "stale"])
    assert read_names(tmp_path) == ["curve"]
    assert read_texts(tmp_path / "stale.svg") == {"This figure does not apply to these results."}
    assert pd.read_csv(tmp_path / "stale.tsv").empty
    assert "0.1" in read_texts(tmp_path / "curve.svg")


def test_contrast_figures_constant_is_exact_and_labels_are_literal(tmp_path):
    tables = build_tables(20, (2, 2), (UNSAFE_TEXT, "对照\x01"))
    save_charts(draw_contrast(tables), tmp_path)
    assert read_names(tmp_path) == [name for name in CONTRAST_FIGURES if name not in COUNT_FIGURES]
    expected = {f"{UNSAFE_TEXT} (n = 2)", "对照  (n = 2)"}
    assert expected <= read_texts(tmp_path / "sample_pca.svg")


def test_contrast_is_drawn_lazily_and_preserves_rc_params(monkeypatch):
    monkeypatch.setattr(genes, "draw_volcano", lambda _: pytest.fail("drawn eagerly"))
    with matplotlib.rc_context(USER_RC_PARAMS):
        expected = dict(matplotlib.rcParams.copy())
        charts = draw_contrast(build_tables())
        render_figure(next(charts).figure, "png")
        assert dict(matplotlib.rcParams.copy()) == expected


def test_figure_renders_in_report_style_under_user_rc_params():
    label = "$x^$ $y^$"
    expected_png = render_figure(draw_curve(label).figure, "png")
    with matplotlib.rc_context(USER_RC_PARAMS):
        figure = draw_curve(label).figure
        assert render_figure(figure, "png") == expected_png
        assert render_figure(figure, "pdf").startswith(b"%PDF")
        assert {label, "0.01", "0.1"} <= read_texts(io.BytesIO(render_figure(figure, "svg")))
        assert figure._repr_png_().startswith(b"\x89PNG")
        # IPython's inline backend bypasses `savefig`.
        figure.canvas.print_figure(io.BytesIO(), format="png", bbox_inches="tight")


def test_three_groups_have_no_volcano():
    names = {chart.name for chart in draw_contrast(build_tables(30, (3, 3, 3), ("a", "b", "c")))}
    assert set(CONTRAST_FIGURES) - names == {"volcano", *COUNT_FIGURES}


def test_volcano_uses_statistic_without_p_values(tmp_path):
    tables = build_tables()
    scores = tables.genes.assign(p_value=np.nan, fdr=1.0)
    tables = replace(clear_tables(tables, keep_columns=False), genes=scores)
    save_charts(draw_contrast(tables), tmp_path)
    assert read_names(tmp_path) == ["volcano"]
    assert {"Absolute statistic, Welch", "Higher in T (0)"} <= read_texts(tmp_path / "volcano.svg")


@pytest.mark.parametrize("keep_columns", [False, True])
def test_tables_without_rows_yield_no_charts(keep_columns):
    assert list(draw_contrast(clear_tables(build_tables(), keep_columns=keep_columns))) == []
    table = pd.DataFrame(columns=["method", "x", "y"] if keep_columns else [])
    assert list(draw_study(build_study(table))) == []


def test_volcano_of_55000_probes_is_under_100_kb(tmp_path):
    volcano = next(c for c in draw_contrast(build_tables(55_000)) if c.name == "volcano")
    save_charts([volcano], tmp_path)
    assert (tmp_path / "volcano.svg").stat().st_size < 100_000
