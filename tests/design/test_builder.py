import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from degbench.common.errors import InputError
from degbench.sources.dataset import REPEAT_SEPARATOR
from tests.preprocessing.builders import join_notes, load_case, make_design, make_samples
from tests.support import TUMOR, needs_shared

SAMPLES = make_samples(
    group="babababa",
    patient=[1, 1, 2, 2, 3, 3, 4, 5],
    batch="xxxxyyyy",
    lab="ppppqqqq",
    scanner="mnmnmnmn",
    rin=[7.1, 8.2, 6.6, 9.0, 7.7, 8.8, 6.1, 7.9],
    age=[41, 41, 57, 57, 63, 63, 35, 70],
    sex=["F", "F", "M", "NA", "M", "", "F", "M"],
    dose=[1, 2, 3, 4, 5, 6, 7, ">8"],
    name="stuvwxyz",
    organism="hhhhhhhh",
)


@pytest.mark.parametrize(
    ("case", "groups"),
    [
        ("ragged-characteristics", TUMOR),
        ("repeated-keys", TUMOR),
        ("stray-quotes", TUMOR),
        ("awkward-labels", TUMOR | {"reference": "NAÏVE", "test": "2nd-line (R/R) β+"}),
        ("no-characteristics", {"by": "Title", "reference": "normal *", "test": "tumor *"}),
    ],
)
def test_irregular_metadata_give_the_groups_of_the_clean_case(case, groups):
    state = load_case("clean").samples["disease state"].to_numpy()
    design = make_design(load_case(case).samples, **groups)
    assert state[design.sample_indices].tolist() == ["normal"] * 5 + ["tumor"] * 5
    assert design.group.tolist() == [0] * 5 + [1] * 5
    assert not design.model.has_covariates
    assert design.strata is None


def test_unknown_field_error_lists_the_fields():
    with pytest.raises(InputError, match=r"disease state.*title \('normal specimen 1'"):
        make_design(load_case("no-characteristics").samples, **TUMOR)


def test_direction_note_names_both_groups_and_their_sizes():
    design = make_design(
        load_case("ALL").samples, by="subtype", reference="neg", test="bcr*", where={"LINEAGE": "b"}
    )
    assert design.labels == ("NEG", "BCR/ABL")
    assert "'BCR/ABL' (n = 37) minus 'NEG' (n = 42)" in join_notes(design.notes, "Direction")


@given(st.text("ab?[]!.+(\\^$-", min_size=1, max_size=6))
def test_star_is_the_only_wildcard(label):
    samples = make_samples(kind=[label, label.upper(), "zz", "z", f"{label}y", ""])
    design = make_design(samples, by="kind", reference=label, test="z*")
    assert design.sample_indices.tolist() == [0, 1, 2, 3]


def test_three_groups_with_pattern_lists():
    design = make_design(make_samples(kind="cabdcabd"), by="kind", groups=["b", ["a", "d"], "c"])
    assert design.labels == ("b", "a or d", "c")
    assert design.sample_indices.tolist() == [2, 6, 1, 3, 5, 7, 0, 4]
    assert design.group.tolist() == [0, 0, 1, 1, 1, 1, 2, 2]


def test_repeated_keys_raise_only_if_they_conflict_on_the_group():
    cells = ["a", f"a{REPEAT_SEPARATOR}A", "b", "b", f"b{REPEAT_SEPARATOR}c"]
    assert make_design(make_samples(group=cells[:4])).group.tolist() == [0, 0, 1, 1]
    with pytest.raises(InputError, match="conflicting values in s4"):
        make_design(make_samples(group=cells))
    samples = load_case("repeated-keys").samples
    design = make_design(samples, **TUMOR, where={"drug": "betamide"})
    expected = np.flatnonzero(samples["drug"].str.contains("betamide"))
    assert sorted(design.sample_indices) == expected.tolist()


@pytest.mark.parametrize(
    ("settings", "message_pattern"),
    [
        ({"test": ["b", "c"]}, "'c' as its 'group'.*'b' ×4, 'a' ×4"),
        ({"test": "*"}, "one group only.*s1"),
        ({"where": {"batch": "z"}}, "'z' as its 'batch'"),
        ({"where": {"batch": "x", "lab": "q"}}, "every condition"),
        ({"where": {"patient": "1"}}, r"at least two.*'a' \(n = 1\)"),
        ({"adjust_for": "weight"}, "no sample field"),
        ({"adjust_for": "batch:factor"}, "numeric, categorical, pairs"),
        ({"adjust_for": ["batch", "BATCH:pairs"]}, "twice"),
        ({"adjust_for": "group"}, "confounded"),
        ({"adjust_for": "patient"}, "patient:pairs"),
        ({"adjust_for": "dose"}, "dose:numeric"),
        ({"adjust_for": "dose:numeric"}, r"s7 \('>8'\)"),
        ({"adjust_for": "sex"}, "missing for s3, s5"),
        ({"adjust_for": "organism"}, "every sample"),
        ({"adjust_for": "name"}, "saturated.*'name'"),
        ({"adjust_for": "name:pairs"}, "no complete block"),
        ({"adjust_for": ["batch", "scanner", "rin"]}, "effects of 'group' and 'scanner' cannot"),
        ({"adjust_for": ["batch", "rin", "lab"]}, "effects of 'batch' and 'lab' cannot"),
    ],
)
def test_errors_name_their_cause(settings, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        make_design(SAMPLES, **settings)


def test_collinearity_with_a_later_group_column_names_only_those_terms():
    samples = make_samples(kind="aaabbbccc", batch="xyzxyzxyz", site="ppppppqqq")
    with pytest.raises(InputError, match="effects of 'kind' and 'site' cannot"):
        make_design(samples, by="kind", groups=["a", "b", "c"], adjust_for=["batch", "site"])


def test_unambiguous_term_types_are_inferred():
    design = make_design(SAMPLES, adjust_for=["Batch", "rin", "age"])
    assert design.adjusted_for == ("batch", "rin", "age")
    assert design.sample_indices.tolist() == [1, 3, 5, 7, 0, 2, 4, 6]
    assert design.coefficient_names[1:-1] == ("batch: y", "rin", "age")
    assert design.model.design_matrix[2].tolist() == [1, 1, 8.8, 63, 0]
    assert design.strata.tolist() == [0, 0, 1, 1, 0, 0, 1, 1]


def test_pairs_keep_complete_blocks_and_report_dropped_samples():
    design = make_design(SAMPLES, adjust_for="patient:pairs")
    assert design.sample_indices.tolist() == [1, 3, 5, 0, 2, 4]
    assert_array_equal(design.model.design_matrix[:, 1:-1], [[0, 0], [1, 0], [0, 1]] * 2)
    assert [set(note.samples) for note in design.notes if note.topic == "Pairs"] == [{"s6", "s7"}]
    assert len(make_design(SAMPLES, adjust_for="patient:categorical").sample_indices) == 8


@needs_shared
def test_partly_paired_series():
    samples = load_case("GSE14520").samples
    samples = samples.assign(patient=samples["title"].str.extract(r"(LCS-\d+)")[0].fillna(""))
    groups = {"by": "tissue", "reference": "*non-tumor*", "test": "liver tumor*"}
    design = make_design(samples, **groups, adjust_for="patient:pairs")
    suffixes = samples["title"].str[-1]
    paired_patients = set(samples["patient"][suffixes == "A"]) & set(
        samples["patient"][suffixes == "B"]
    )
    assert set(samples["patient"].iloc[design.sample_indices]) == paired_patients
    assert_array_equal(np.bincount(design.strata), [2] * len(paired_patients))


def test_escaped_star_matches_literally():
    samples = make_samples(g=["KRAS*", "KRAS*", "KRAS wt", "KRAS wt"])
    design = make_design(samples, by="g", reference="KRAS wt", test=r"KRAS\*")
    assert (design.labels, list(design.sample_indices)) == (("KRAS wt", "KRAS*"), [2, 3, 0, 1])


def test_near_match_is_flagged():
    notes = make_design(make_samples(group=["a", "a", "a.", "b", "b", "b-", "c"])).notes
    assert [note.samples for note in notes if note.warning] == [("s2",)]


def test_covariates_with_commas():
    samples = make_samples(
        group="aabb", dose=["1,5", "2", "0,25", "7,125"], cells=["1,000", "2,000"] * 2
    )
    design = make_design(samples, adjust_for="dose")
    assert design.model.design_matrix[:, 1].tolist() == [1.5, 2, 0.25, 7.125]
    with pytest.raises(InputError, match="codes or amounts"):
        make_design(samples, adjust_for="cells")
