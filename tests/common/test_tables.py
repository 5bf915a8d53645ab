import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from degbench.common.tables import read_table, write_table

texts = st.text("=+-@'\"\t\n 0.1eNAβ</$", max_size=6) | st.sampled_from(["NA", "007", "=1+1"])


@given(st.lists(st.tuples(texts, st.floats()), min_size=1, max_size=8))
def test_a_table_comes_back_unchanged(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["probe", "=value"])
    path = tmp_path_factory.mktemp("table") / "table.tsv.gz"
    write_table(table, path)
    pd.testing.assert_frame_equal(read_table(path), table, check_dtype=False, check_exact=True)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"symbol": ["=A1", "@x", "+f(2)", "-1+1", "-1"], "t": -1e-9})
    write_table(table, tmp_path / "table.tsv")
    rows = (tmp_path / "table.tsv").read_text().split()[2:]
    assert rows[::2] == ["'=A1", "'@x", "'+f(2)", "'-1+1", "-1"]
    assert {float(cell) for cell in rows[1::2]} == {-1e-9}
