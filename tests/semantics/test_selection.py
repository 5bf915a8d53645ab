"""Which samples a contrast takes, and how it reads their covariates."""

import numpy as np
import pytest

import degbench
from degbench.cli.config_template import _suggest_contrast
from degbench.common.errors import InputError
from tests.preprocessing.builders import make_design, make_samples
from tests.semantics.builders import analyze_series, join_notes, simulate_study, write_series


def make_titles(*stems, template="{}_rep{}"):
    return make_samples(title=[template.format(stem, i) for stem in stems for i in (1, 2, 3)])


def select_groups(samples, reference, test, **settings):
    field = samples.columns[0]
    design = make_design(samples, by=field, reference=reference, test=test, **settings)
    return [design.sample_indices[design.group == group].tolist() for group in (0, 1)]


@pytest.mark.parametrize(
    ("stems", "pattern"),
    [
        (("WT", "liver_KO", "liver_cKO"), "*KO*"),
        (("WT", "2h", "12h"), "*2h*"),
        (("WT", "dose 5", "dose 50"), "dose 5*"),
        (("WT", "dose 1", "dose 1.5"), "dose 1*"),
        (("WT", "treated", "untreated"), "*treated*"),
        (("WT", "Liver Tumor", "Liver Non-Tumor"), "*tumor*"),
        (("WT", "LPS", "LPS+IFN"), "LPS*"),
        (("WT", "IL1", "IL17"), "*IL1*"),
        (("WT", "KO", "KO2"), "KO*"),
        (("WT", "KO", "KO rescue"), "KO*"),
        (("WT", "cKO", "DKO"), "*KO*"),
        (("WT", "Day 10", "Day 14"), "Day 1*"),
        (("WT", "p53", "p53R175H"), "p53*"),
        (("WT", "LPS", "LPS_IFNg"), "LPS*"),
        (("WT", "cells +Dox", "cells -Dox"), "*Dox*"),
        (("WT", "current smoker", "never smoker"), "*smoker*"),
        (("WT", "virus-infected", "mock-infected"), "*infected*"),
    ],
)
def test_a_wildcard_that_merges_groups_is_refused_with_a_pattern_that_works(stems, pattern):
    samples = make_titles(*stems)
    with pytest.raises(InputError, match="merges separate groups") as error:
        select_groups(samples, "WT*", pattern)
    assert stems[2] in str(error.value)
    suggestion = str(error.value).split("' takes only")[0].rsplit("'", 1)[1]
    assert select_groups(samples, "WT*", suggestion)[1] == [3, 4, 5]
    assert len(select_groups(samples, "WT*", [suggestion, f"{stems[2]}*"])[1]) == 6


@pytest.mark.parametrize(
    ("stems", "pattern"),
    [
        (("WT", "A375 Control male", "A375 Control female"), "*Control*"),
        (("WT", "control", "Controls"), "control*"),
        (("WT", "tumor", "tumour"), "tum*"),
        (("WT", "FRD1", "FRD440"), "FRD*"),
        (("WT", "ER+ tumor", "basal tumor"), "*tumor*"),
        (("WT", "ductal carcinoma", "adenocarcinoma"), "*carcinoma*"),
        (("WT male", "KO male", "KO"), "KO*"),
    ],
)
@pytest.mark.parametrize("template", ["{}_rep{}", "{} {}", "{}-0{}"])
def test_ordinary_wildcards_take_all_their_samples(stems, pattern, template):
    assert len(select_groups(make_titles(*stems, template=template), "WT*", pattern)[1]) == 6


def test_a_wildcard_over_plain_labels_or_a_typing_variant_is_accepted():
    assert (
        len(select_groups(make_samples(stage=["T", "T", "B", "B", "B2", "B2"]), "T", "B*")[1]) == 4
    )
    titles = make_samples(title=["c_1", "c_2", "treat_1", "treat_2", "treated_3"])
    assert select_groups(titles, "c*", "treat*")[1] == [2, 3, 4]


@pytest.mark.parametrize("prefix", ["", "liver_", "liver "])
@pytest.mark.parametrize("stems", [("WT", "KO", "DKO"), ("Ctrl", "Day 1", "Day 14")])
def test_inspect_suggests_single_groups(prefix, stems):
    samples = make_titles(*(prefix + stem for stem in stems))
    contrast, _ = _suggest_contrast(samples)
    groups = select_groups(samples, contrast["reference"], contrast["test"])
    assert list(map(len, groups)) == [3, 3]


@pytest.mark.parametrize(
    ("cells", "reference", "test", "expected"),
    [
        ("BB BB Bb Bb bb bb", "BB", "bb", [[0, 1], [4, 5]]),
        ("x x Rr Rr rr rr", "x", "rr", [[0, 1], [4, 5]]),
        ("Ob/ob Ob/ob ob/ob ob/ob x x", "x", "ob/ob", [[4, 5], [2, 3]]),
        ("AA_1 AA_2 Aa_1 Aa_2 aa_1 aa_2", "AA*", "aa*", [[0, 1], [4, 5]]),
        ("T T T t t t", "T", "t", [[0, 1, 2], [3, 4, 5]]),
        ("Ctrl ctrl CTRL Drug drug drug", "ctrl", "Drug", [[0, 1, 2], [3, 4, 5]]),
        ("AA AA aa wt WT Wt", "WT", "AA", [[3, 4, 5], [0, 1, 2]]),
        ("0.5 0.50 0.5 10 10.0 10.00", "0.5", "10", [[0, 1, 2], [3, 4, 5]]),
        ("1 1 10 10 100 100", "1", "10.0", [[0, 1], [2, 3]]),
        ("0uM 0.0uM 0uM 5uM 5.0uM 5uM", "0uM", "5uM", [[0, 1, 2], [3, 4, 5]]),
    ],
)
def test_spellings_merge_and_distinct_labels_do_not(cells, reference, test, expected):
    assert select_groups(make_samples(label=cells.split()), reference, test) == expected


def test_where_leaves_out_combinations_unless_they_are_listed():
    samples = make_samples(group="aabbaabb", agent=["x"] * 4 + ["y || x"] * 4)
    assert select_groups(samples, "a", "b", where={"agent": "x"}) == [[0, 1], [2, 3]]
    assert select_groups(samples, "a", "b", where={"agent": "y || x"}) == [[4, 5], [6, 7]]
    assert len(select_groups(samples, "a", "b", where={"agent": ["x", "y"]})[0]) == 4


def test_where_finds_one_of_several_keyless_entries():
    samples = make_samples(group="aabbab", details=["liver || male"] * 4 + ["liver || female"] * 2)
    assert select_groups(samples, "a", "b", where={"details": "male"}) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("name", ["Disease_State", "disease  state", "disease.state"])
def test_field_names_match_whatever_separates_their_words(name):
    design = make_design(
        make_samples(**{"disease state": "aabb"}), by=name, reference="a", test="b"
    )
    assert design.field == "disease state"


def test_names_that_r_rewrote_match_the_sheet():
    study = simulate_study(1, sizes=(3, 3))
    expected = study.analyze().genes
    study.sheet.index = ["wt 1", "wt-2", "3 wt", "ko(1)", "ko+2", "_ko3"]
    study.values.columns = ["wt.1", "wt.2", "X3.wt", "ko.1.", "ko.2", "X_ko3"]
    assert study.analyze().genes.equals(expected)


def test_names_that_differ_in_a_sign_are_not_joined():
    study = simulate_study(1, sizes=(3, 3))
    study.values.columns = ["a1", "a2", "a3", "CD4+ 1", "IFN.α", "b3"]
    study.sheet.index = ["a1", "a2", "a3", "CD4- 1", "IFN-α", "b3"]
    assert "'b' (n = 2)" in join_notes(study.analyze())
    study.values.columns = ["a1", "a2", "a3", "CD4..1", "CD4..1.1", "b3"]
    study.sheet.index = ["a1", "a2", "a3", "CD4- 1", "CD4+ 1", "b3"]
    with pytest.raises(InputError, match="R has rewritten"):
        study.analyze()


AGES = [31, 45, 45, 52, 60, 38, 45, 71, 52, 66]


@pytest.mark.parametrize(
    ("field", "template"),
    [("age", "{} yrs"), ("Age", "{}y"), ("mass", "{} kg"), ("age", "{} years")],
)
def test_a_number_with_a_unit_is_a_slope(field, template):
    samples = make_samples(group="aaaaabbbbb", **{field: map(template.format, AGES)})
    assert make_design(samples, adjust_for=field).model.design_matrix[:, 1].tolist() == AGES


def test_repeated_times_and_codes_are_levels():
    samples = make_samples(
        group="aaabbb" * 2, time=["2 h", "8 h", "24 h"] * 4, lot=["1A", "2B"] * 6
    )
    assert make_design(samples, adjust_for=["time", "lot"]).model.design_matrix.shape == (12, 5)


def test_mixed_units_are_refused():
    ages = [f"{age} {'months' if age == 31 else 'years'}" for age in AGES]
    with pytest.raises(InputError, match="months, years"):
        make_design(make_samples(group="aaaaabbbbb", age=ages), adjust_for="age")


@pytest.mark.parametrize("placeholder", ["-", "—", "none", "Unmatched", "not paired"])
def test_unmatched_samples_are_not_one_patient(placeholder):
    samples = make_samples(
        group="aaaaabbbbb", patient=["p", "q", "r", placeholder, placeholder] * 2
    )
    assert select_groups(samples, "a", "b", adjust_for="patient:pairs") == [[0, 1, 2], [5, 6, 7]]
    with pytest.raises(InputError, match="missing_covariates"):
        select_groups(samples, "a", "b", adjust_for="patient")


def test_a_numeric_placeholder_for_pairs_is_refused():
    samples = make_samples(group="aaaaabbbbb", patient="1230012300")
    with pytest.raises(InputError, match="placeholder"):
        select_groups(samples, "a", "b", adjust_for="patient:pairs")


@pytest.mark.parametrize("levels", [["+", "-"] * 2, ["none", "drug x", "drug y", "drug z"]])
def test_a_dash_or_none_can_be_a_real_level(levels):
    samples = make_samples(group="aaaabbbb", **{"patient therapy": levels * 2})
    assert len(select_groups(samples, "a", "b", adjust_for="patient therapy")[0]) == 4


def test_samples_without_a_covariate_are_dropped_on_request():
    samples = make_samples(group="aaaaabbbbb", age=[*AGES[:8], "NA", "-"])
    with pytest.raises(InputError, match=r"s8, s9.*missing_covariates: drop"):
        select_groups(samples, "a", "b", adjust_for="age")
    assert select_groups(samples, "a", "b", adjust_for="age", missing_covariates="drop")[1] == [
        5,
        6,
        7,
    ]


def test_pairs_can_be_cut_from_titles(tmp_path):
    study = simulate_study(2)
    study.values += np.tile(np.random.default_rng(0).normal(0, 1.5, (800, 5)), 2)
    titles = [f"Liver 03-21{index}{side}" for side in "BA" for index in range(5)]
    path = write_series(tmp_path, study, title=titles)
    rule = {"patient": r"title:(\d+-\d+)[AB]"}
    study.assert_recovered(analyze_series(path, extract_fields=rule, adjust_for="patient:pairs"))
    for rule, message in (("title:(", "invalid"), ("title:Lung", "matches no"), ("x", "REGEX")):
        with pytest.raises(InputError, match=message):
            degbench.load_dataset(path, extract_fields={"patient": rule})


def test_a_field_that_contradicts_the_groups_is_flagged(tmp_path):
    study = simulate_study(3, sizes=(6, 6))
    sources = ["healthy skin"] * 8 + ["lesion"] * 4
    result = analyze_series(write_series(tmp_path, study, source_name_ch1=sources))
    assert "'source' contradicts 'group': GSM1006, GSM1007" in join_notes(result, True)
    titles = [f"{word} {index}" for index, word in enumerate(["old"] * 5 + ["young"] * 7)]
    ages = {"characteristics_ch1": ["age: old"] * 6 + ["age: young"] * 6, "title": titles}
    path = write_series(tmp_path, study, **ages)
    result = analyze_series(path, by="age", reference="old", test="young")
    assert "'title' contradicts 'age': GSM1005 " in join_notes(result, True)
    crossed = analyze_series(write_series(tmp_path, study, source_name_ch1=["arm", "leg"] * 6))
    assert "contradicts" not in join_notes(crossed)


@pytest.mark.parametrize(("period", "is_flagged"), [(5, True), (1, False)])
def test_groups_that_are_subseries_are_flagged(tmp_path, period, is_flagged):
    ids = [f"GSM{1000 + index + 70_000 * (index // period % 2)}" for index in range(10)]
    series = {"relation": "SuperSeries of: GSE75"}
    path = write_series(tmp_path, simulate_study(4), None, series, geo_accession=ids)
    assert ("'subseries'" in join_notes(analyze_series(path), True)) == is_flagged
