import numpy as np
import pytest

from degbench.common.errors import InputError
from tests.semantics.builders import analyze_series, simulate_study, write_series

NONE, SOME = np.zeros(10, bool), np.array([0, 1, 0, 0, 1, 1, 0, 1, 1, 0], bool)


def write_reference_design(directory, text, is_inverted, is_moved=NONE, is_green=NONE):
    """`is_moved` puts the sample in channel 2, and `is_green` labels the sample with Cy3."""
    study = simulate_study(len(text), level=0)
    descriptions = [f"group: {group}" for group in study.sheet["group"]]
    is_first_red = is_moved == is_green
    path = write_series(
        directory,
        study,
        study.values * np.where(is_inverted, -1, 1),
        data_processing=text,
        source_name_ch1=np.where(is_moved, "mixed cell lines", "biopsy"),
        source_name_ch2=np.where(is_moved, "biopsy", "mixed cell lines"),
        characteristics_ch1=np.where(is_moved, "", descriptions),
        characteristics_ch2=np.where(is_moved, descriptions, ""),
        label_ch1=np.where(is_first_red, "Cy5", "Cy3"),
        label_ch2=np.where(is_first_red, "Cy3", "Cy5"),
    )
    return study, path


@pytest.mark.parametrize(
    ("text", "is_inverted", "is_moved", "is_green"),
    [
        ("log2(Cy5/Cy3)", SOME, NONE, SOME),
        ("log2 ratio of red over green", SOME, SOME, SOME),
        ("log2 (CH1/CH2)", SOME, SOME, NONE),
        ("log2 Cy3:Cy5", ~SOME, NONE, SOME),
        ("log2(Cy5/Cy3)", ~NONE, NONE, ~NONE),
        ("log2(reference/sample)", ~NONE, NONE, NONE),
        ("log2 of the reference divided by the test sample", ~NONE, NONE, SOME),
        ("log2 ratio (test/reference)", NONE, SOME, SOME),
        ("log2 Cy5/Cy3; the dye-swapped arrays were inverted", NONE, NONE, SOME),
        ("lowess log2 ratio", NONE, NONE, SOME),
        ("lowess log2 ratio", NONE, NONE, NONE),
        ("Cy3/Cy5 images were scanned; log2 fold changes of control vs tumor", NONE, NONE, NONE),
        ("log2(Cy3) - log2(Cy5)", ~NONE, NONE, NONE),
        ("log2(gProcessedSignal/rProcessedSignal)", ~NONE, NONE, NONE),
        ("log2 (F532 Median - B532)/(F635 Median - B635)", ~NONE, NONE, NONE),
        ("log2(Cy5/Cy3). A dye-swap design was used", SOME, NONE, SOME),
    ],
)
def test_ratios_become_sample_over_reference(tmp_path, text, is_inverted, is_moved, is_green):
    study, path = write_reference_design(tmp_path, text, is_inverted, is_moved, is_green)
    study.assert_recovered(analyze_series(path))


@pytest.mark.parametrize(
    ("text", "is_inverted", "setting"),
    [
        ("lowess log2 ratio", SOME, "cy5/cy3"),
        ("log2 test/reference", SOME, "cy5/cy3"),
        ("log2 Cy5/Cy3", NONE, "sample/reference"),
    ],
)
def test_values_that_contradict_the_record_need_a_setting(tmp_path, text, is_inverted, setting):
    study, path = write_reference_design(tmp_path, text, is_inverted, is_green=SOME)
    with pytest.raises(InputError, match=r"swapped.*`ratio`"):
        analyze_series(path)
    study.assert_recovered(analyze_series(path, ratio=setting))


@pytest.mark.parametrize("second", ["tumour", [f"normal tissue {index}" for index in range(10)]])
def test_a_constant_description_of_the_samples_is_no_reference(tmp_path, second):
    study = simulate_study(3, level=0)
    attributes = {"source_name_ch1": "tumour", "source_name_ch2": second, "label_ch1": "Cy5"}
    attributes |= {"characteristics_ch1": "", "title": list(study.values)}
    path = write_series(tmp_path, study, data_processing="log2(Cy5/Cy3)", **attributes)
    study.assert_recovered(analyze_series(path, by="title", reference="a*", test="b*"))


def test_a_matrix_of_inverse_ratios_takes_the_setting():
    study = simulate_study(1, level=0)
    study.assert_recovered(study.analyze(-study.values, ratio="reference/sample"))


def write_direct_design(directory, text, first_on_top):
    study, rng = simulate_study(2, sizes=(3, 5)), np.random.default_rng(0)
    dye_bias = rng.normal(0, 0.3, (len(study.truth), 1))
    ratios = np.outer(study.truth, np.where(study.is_test, 1, -1)) * first_on_top + dye_bias
    study.values[:] = ratios + rng.normal(0, 0.3, ratios.shape)
    others = np.where(study.is_test, "group: a", "group: b")
    attributes = {"label_ch1": "Cy3", "channel_count": "2", "characteristics_ch2": others}
    titles = [f"{group} first, array {i}" for i, group in enumerate(study.sheet["group"])]
    return study, write_series(directory, study, data_processing=text, title=titles, **attributes)


@pytest.mark.parametrize(("text", "first_on_top"), [("log2 Cy5/Cy3", -1), ("log2 ch1/ch2", 1)])
@pytest.mark.parametrize("by", ["group", "group (ch2)"])
def test_both_groups_on_one_array_give_the_change_once(tmp_path, text, first_on_top, by):
    study, path = write_direct_design(tmp_path, text, first_on_top)
    study.assert_recovered(analyze_series(path, by=by), max_error=0.12)


def test_a_direct_design_needs_its_numerator_and_a_channel_field(tmp_path):
    study, path = write_direct_design(tmp_path, "log2 ratio", 1)
    with pytest.raises(InputError, match=r"same array.*`ratio`"):
        analyze_series(path)
    with pytest.raises(InputError, match=r"same array.*`by`"):
        analyze_series(path, ratio="ch1/ch2", by="title", reference="a*", test="b*")
    study.assert_recovered(analyze_series(path, ratio="ch1/ch2"))


def test_a_direct_design_that_only_titles_show_is_refused(tmp_path):
    study = simulate_study(4, level=0)
    titles = [
        f"{'KO vs WT' if is_test else 'WT vs KO'} {i}" for i, is_test in enumerate(study.is_test)
    ]
    path = write_series(tmp_path, study, title=titles, channel_count="2")
    with pytest.raises(InputError, match="share arrays"):
        analyze_series(path, by="title", reference="WT*", test="KO*")
