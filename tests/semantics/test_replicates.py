import numpy as np
import pytest
from numpy.testing import assert_allclose

from degbench.common.errors import InputError
from tests.semantics.builders import analyze_series, join_notes, simulate_study, write_series


def repeat_arrays(study, counts, sd=0.08):
    """Return each array's specimen and its number within the specimen."""
    specimens = np.repeat(np.arange(len(study.sheet)), counts)
    names = [f"array{index}" for index in range(len(specimens))]
    noise = np.random.default_rng(0).normal(0, sd, (len(study.truth), len(specimens)))
    study.values = (study.values.iloc[:, specimens] + noise).set_axis(names, axis=1)
    study.sheet = study.sheet.iloc[specimens].set_axis(names)
    return [(s, i - np.argmax(specimens == s) + 1) for i, s in enumerate(specimens)]


@pytest.mark.parametrize(
    "template",
    [
        "mouse{}_techrep{}",
        "Biol. rep {}, tech. rep. {}",
        "P{} (technical repeat {})",
        "bio{}_tech{}",
        "BR{}_TR{}",
    ],
)
@pytest.mark.parametrize("counts", [2, [1, 3, 2, 1, 2, 2, 1, 3]])
def test_titles_that_say_technical_are_averaged(tmp_path, template, counts):
    study = simulate_study(1, sizes=(4, 4))
    titles = [template.format(*pair) for pair in repeat_arrays(study, counts, sd=0.2)]
    result = analyze_series(write_series(tmp_path, study, title=titles))
    assert "'b' (n = 4) minus 'a' (n = 4)" in join_notes(result)
    study.assert_recovered(result)


def test_a_characteristic_that_says_technical_is_averaged(tmp_path):
    study = simulate_study(2, sizes=(4, 4))
    pairs = repeat_arrays(study, 2)
    donors = [f"donor: d{specimen % 4}" for specimen, _ in pairs]
    numbers = [f"technical replicate: {number}" for _, number in pairs]
    path = write_series(tmp_path, study, characteristics_ch1_=donors, characteristics_ch1__=numbers)
    assert "'b' (n = 4) minus 'a' (n = 4)" in join_notes(analyze_series(path))


def test_descriptions_show_replicates_unless_a_serial_number_hides_them(tmp_path):
    study = simulate_study(2, sizes=(4, 4))
    texts = [f"mouse {s}, technical rep {n}" for s, n in repeat_arrays(study, 2, sd=0.25)]
    assert "(n = 4)" in join_notes(analyze_series(write_series(tmp_path, study, description=texts)))
    titles = [f"array {index}: {text}" for index, text in enumerate(texts)]
    with pytest.raises(InputError, match="which belong together"):
        analyze_series(write_series(tmp_path, study, title=titles))


def test_a_group_of_one_specimen_is_refused(tmp_path):
    study = simulate_study(3, sizes=(3, 3))
    titles = [f"{group} technical replicate {i}" for group in "ab" for i in (1, 2, 3)]
    path = write_series(tmp_path, study, title=titles)
    with pytest.raises(InputError, match="technical_replicates: none"):
        analyze_series(path)
    study.assert_recovered(analyze_series(path, technical_replicates="none"))


@pytest.mark.parametrize(("sizes", "count"), [((3, 3), 2), ((6, 4), 3)])
def test_unnamed_replicates_are_refused_until_the_field_is_given(sizes, count):
    study = simulate_study(4, sizes=sizes, sd=0.2)
    study.sheet = study.sheet.assign(rna=[f"r{index}" for index in range(sum(sizes))])
    repeat_arrays(study, count)
    with pytest.raises(InputError, match=r"array0 \+ array1.*technical_replicates.*'rna'"):
        study.analyze()
    actual = study.analyze(technical_replicates="rna").genes
    means = study.values.T.groupby(study.sheet["rna"], sort=False).mean().T
    expected = study.analyze(means, samples=study.sheet.drop_duplicates("rna").set_index("rna"))
    assert_allclose(actual["p_value"], expected.genes["p_value"], 1e-9, equal_nan=False)


def test_blocks_that_cross_the_groups_are_not_replicates():
    study = simulate_study(5, sizes=(9, 9))
    cell_lines = np.random.default_rng(0).normal(0, 1, (800, 3))
    study.values += np.tile(cell_lines, 6)
    assert "'b' (n = 9) minus 'a' (n = 9)" in join_notes(study.analyze())


@pytest.mark.parametrize("change", [lambda x: x, lambda x: x.round(2), lambda x: x + 0.4])
def test_an_array_deposited_twice_counts_once(change):
    study = simulate_study(6, sizes=(3, 4))
    repeat_arrays(study, [2, 1, 1, 1, 3, 1, 1], sd=0)
    study.values.iloc[:, [1, 5]] = change(study.values.iloc[:, [1, 5]])
    result = study.analyze()
    assert "array0 = array1, array5 = array6 = array7" in join_notes(result, warnings_only=True)
    assert "'b' (n = 4) minus 'a' (n = 3)" in join_notes(result)


def test_a_tight_group_and_an_outlier_make_no_copies():
    study, rng = simulate_study(7, sizes=(3, 3), sd=0.03), np.random.default_rng(0)
    study.values.iloc[:, 2] += rng.normal(0, 0.6, 800)
    study.values.iloc[:, 3:] += rng.normal(0, 0.05, (800, 3))
    assert "'b' (n = 3) minus 'a' (n = 3)" in join_notes(study.analyze())
