"""Gene sets through the Python interface and the command."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import degbench
from degbench.cli.commands import main
from degbench.sources.gene_sets.gmt import read_gmt
from tests.counts.support import load_case
from tests.findings.support import SETS, analyze_study, format_gmt, simulate_study
from tests.support import write_study

GMT = format_gmt(SETS)
LAYOUTS = {
    "windows": GMT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": GMT.encode("utf-16"),
    "gzip": gzip.compress(GMT.encode()),
    "padded": GMT.replace("\n", "\t\t\n\t\t\t\n").encode(),
    "title": f"My sets, version 2\n\n{GMT}".encode(),
    "header": f"Name\tDescription\tGenes\n{GMT}".encode(),
    "commas": format_gmt(SETS, ",").encode(),
    "semicolons": format_gmt(SETS, ";").encode(),
    "one cell": format_gmt({k: [f'"{", ".join(v)}"'] for k, v in SETS.items()}).encode(),
    "weights": format_gmt({k: [f"{g},1.0" for g in v] for k, v in SETS.items()}).encode(),
    "quote": GMT.replace("\tna", '\t"open', 1).encode(),
    "comment": f"# sets, mine, new\n{GMT}".encode(),
    "repeats": format_gmt({k: v + v for k, v in SETS.items()}).encode(),
}


def get_set_table(table, samples, **options):
    result = analyze_study(table, samples, **{"gene_sets": SETS} | options)
    return result.gene_sets.table.set_index("set")


def check_planted_sets(sets):
    assert set(sets.index[sets["fdr"] < 0.001]) == {"raised", "lowered"}
    assert list(sets.loc[["raised", "lowered"], "direction"]) == ["up", "down"]
    assert set(sets.at["raised", "leading_genes"].split(", ")) < set(SETS["raised"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_are_read_as_users_save_them(tmp_path, layout):
    (path := tmp_path / "sets.gmt").write_bytes(LAYOUTS[layout])
    assert {item.name: item.members for item in read_gmt(path)} == SETS


def test_reactomes_viral_genes_are_not_taken_for_human_ones(tmp_path):
    (path := tmp_path / "sets.gmt").write_text("HIV\tR-HSA-1\tCCNT1\ttat\nmine\t\tCCNT1\ttat\n")
    assert [item.members for item in read_gmt(path)] == [["CCNT1"], ["CCNT1", "tat"]]


def test_a_zip_archive_is_read(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "sets.gmt.zip", "w") as archive:
        archive.writestr("pathways/sets.gmt", GMT)
    assert {item.name: item.members for item in read_gmt(path)} == SETS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("G1\nG2\nG3\n", "holds no gene sets"),
        ("set\tgene\na\tG1\na\tG2\n", "holds no gene sets"),
        ("a\tb\tc\nna\tna\tna\nG1\tG2\tG3\nG4\tG5\tG6\n", "GMX"),
        ("".join(f"a\t{n}\tG{n}\n" for n in range(9)), "a row per gene"),
        (GMT.replace("\tna", ""), "second column"),
        (GMT.replace("lowered", ""), "has no name"),
        (GMT.replace("G", "YAL"), "only 0 of the 120 genes"),
    ],
)
def test_unusable_files_are_refused(tmp_path, text, message):
    (path := tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(degbench.InputError, match=message):
        get_set_table(*simulate_study(1), gene_sets=path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"adjust_for": ["batch", "age:numeric"]},
        {"adjust_for": "subject:pairs"},
        {"adjust_for": "subject:random"},
        {"by": None, "reference": None, "test": None, "slope": "dose"},
        {"scale": "counts"},
        {"scale": "counts", "adjust_for": "subject:random"},
    ],
)
def test_every_design_finds_the_planted_sets_in_any_order_of_samples(options):
    table, samples = simulate_study(1, "A" * 6 + "B" * 6)
    rng = np.random.default_rng(0)
    samples = samples.assign(batch=list("xyz" * 4), age=rng.uniform(20, 80, 12))
    samples = samples.assign(subject=list("abcdef" * 2), dose=[0, 0, 0, 1, 1, 1, 8, 8, 8, 9, 9, 9])
    table = (2**table).round() if "scale" in options else table
    check_planted_sets(sets := get_set_table(table, samples, **options))
    shuffled = samples.iloc[rng.permutation(12)]
    assert_frame_equal(get_set_table(table[shuffled.index], shuffled, **options), sets, rtol=1e-7)


def test_a_bias_of_tmm_is_not_taken_for_a_change_in_every_set():
    table, samples = simulate_study(1, "A" * 20 + "B" * 20, 3000, change=0)
    table.iloc[-450:, 20:] += 1
    sets = {f"set {start}": table.index[start : start + 200] for start in range(0, 2400, 200)}
    result = analyze_study((2**table).round(), samples, scale="counts", gene_sets=sets)
    changes = result.genes.set_index("probe").loc[table.index[:2400], "log2_fold_change"]
    assert changes.mean() < -0.05
    assert result.gene_sets.table["fdr"].min() > 0.05


def test_a_shallower_group_is_no_shift():
    table = load_case("pickrell_40v29").input.iloc[:, :40]
    table.iloc[:, 20:] = np.random.default_rng(0).binomial(table.iloc[:, 20:], 0.2)
    samples = pd.DataFrame({"group": np.repeat(["A", "B"], 20)}, table.columns)
    result = analyze_study(table, samples, scale="counts", gene_sets={"all": table.index})
    assert (
        abs(result.gene_sets.table.at[0, "mean_change"] - result.genes["log2_fold_change"].mean())
        < 1e-9
    )


def test_scattered_missing_values_keep_the_sets():
    table, samples = simulate_study(1, "A" * 30 + "B" * 30)
    sets = get_set_table(table.mask(np.random.default_rng(0).random(table.shape) < 0.05), samples)
    check_planted_sets(sets)
    assert (sets["size"] == 30).all()


def test_an_interaction_is_tested():
    table, samples = simulate_study(1, "A" * 9 + "B" * 3)
    samples = samples.assign(group=list("AAABBB" * 2), genotype=["wt"] * 6 + ["ko"] * 6)
    interaction = {"by": "genotype", "reference": "wt", "test": "ko"}
    check_planted_sets(get_set_table(table, samples, interaction=interaction))


def test_several_groups_name_the_pair_that_differs():
    options = {"reference": None, "test": None, "groups": ["A", "B", "C"]}
    sets = get_set_table(*simulate_study(1, "AAAABBBBCCCC"), **options)
    assert set(sets.index[sets["fdr"] < 0.001]) == {"raised", "lowered"}
    assert tuple(sets.loc["raised", ["comparison", "direction"]]) in {
        ("B minus A", "up"),
        ("C minus B", "down"),
    }


def test_each_gene_counts_once_by_its_brightest_complete_probe():
    table, samples = simulate_study(1)
    expected = get_set_table(table, samples, normalize="none")
    noise = simulate_study(2, change=0)[0]
    incomplete = (noise + 3).assign(s00=np.nan)
    probes = pd.concat([table, noise - 3, incomplete]).set_axis(np.arange(1800).astype(str))
    annotation = pd.DataFrame({"probe": probes.index, "symbol": list(table.index) * 3})
    actual = get_set_table(probes, samples, annotation=annotation, normalize="none")
    assert_frame_equal(actual, expected)


def test_ids_of_other_kinds_are_mapped():
    table, samples = simulate_study(1)
    expected = get_set_table(table, samples)["p_value"]
    ids = [f"ENSG{index:011}" for index in range(len(table))]
    sets = {name: [ids[int(gene[1:])] for gene in genes] for name, genes in SETS.items()}
    versioned = table.set_axis([f"{name}.7" for name in ids])
    assert get_set_table(versioned, samples, gene_sets=sets)["p_value"].equals(expected)
    with pytest.raises(degbench.InputError, match="no symbols: give `annotation`"):
        get_set_table(versioned, samples)

    human = {name: [f"{gene}X" for gene in genes] for name, genes in SETS.items()}
    mouse = analyze_study(table.rename(index="{}x".format), samples, gene_sets=human).gene_sets
    assert "approximates orthology" in mouse.conclusion
    assert list(mouse.table["p_value"]) == list(expected)


def test_symbols_that_differ_in_case_stay_apart():
    table, samples = simulate_study(1)
    table = table.rename(index={"G0": "Dl", "G30": "dl"})
    sets = get_set_table(table, samples, gene_sets={"first": "Dl", "second": "dl"})
    assert sets["direction"].to_dict() == {"first": "up", "second": "down"}


def test_row_numbers_are_not_taken_for_entrez_ids():
    table, samples = simulate_study(1)
    annotation = pd.DataFrame({"probe": range(1, 601), "symbol": table.index})
    with pytest.raises(degbench.InputError, match="only 0 of the 50 genes"):
        get_set_table(
            table.set_axis(range(1, 601)),
            samples,
            annotation=annotation,
            gene_sets={"a": range(50)},
        )


def test_sets_that_are_not_tested_keep_their_rows():
    sets = SETS | {"absent": ["X1", "X2"], "small": ["G1", "G2", "X3"]}
    result = analyze_study(*simulate_study(1), gene_sets=sets, min_set_size=3).gene_sets
    rows = result.table.set_index("set").loc[["absent", "small"]]
    assert rows[["size", "listed"]].to_numpy().tolist() == [[0, 2], [2, 3]]
    assert rows["fdr"].isna().all() and "lack of measured genes: absent" in result.conclusion
    with pytest.raises(degbench.InputError, match="no set can be tested"):
        get_set_table(*simulate_study(1), max_set_size=5)


@pytest.mark.slow
def test_calibration_finds_fry_inflated_by_a_small_noisy_group(tmp_path):
    options = {"draws": 200, "genes": 300, "sizes": [3, 6], "power_draws": 2, "permutations": 10}
    table, samples = simulate_study(1, "A" * 12 + "B" * 3)
    verdicts = []
    for noise in (0, 1):
        table.iloc[:, 12:] += np.random.default_rng(0).normal(0, noise, (len(table), 3))
        result = analyze_study(table, samples, gene_sets=SETS, permutations=10)
        calibration = degbench.calibrate_methods(
            result, **{k: options[k] for k in list(options)[:4]}
        )
        verdicts.append(set(calibration.gene_sets.table.query("method == 'fry'")["verdict"]))
    assert "inflated" not in verdicts[0] and "inflated" in verdicts[1]
    result.write(tmp_path, calibration)
    assert "Do not rely on the FDR of fry" in (tmp_path / "report.html").read_text()


def test_the_command_writes_the_sets_beside_the_genes(tmp_path):
    arguments = write_study(tmp_path, simulate_study(1)[0].to_numpy(), "aaaaabbbbb")
    (tmp_path / "my.gmt").write_text(GMT.replace("raised", "=1+1"))
    arguments = ["compare", *map(str, arguments), "--gene-sets", str(tmp_path / "my.gmt")]
    assert "needs -o" in CliRunner().invoke(main, arguments).output
    run = CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "genes.tsv")])
    assert "Of the sets tested (4), 2 changed (fry)" in run.output
    sets = pd.read_csv(tmp_path / "gene_sets.tsv", sep="\t")
    assert list(sets)[:5] == ["set", "size", "direction", "p_value", "fdr"]
    assert set(sets["set"][:2]) == {"'=1+1", "lowered"}
