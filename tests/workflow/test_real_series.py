"""Real GEO records from accession to report, checked against R's limma."""

import copy
import io
import subprocess

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.servers import serve_directory
from tests.support import SHARED, needs_shared, run_workflow

pytestmark = [needs_shared, pytest.mark.slow]


def build_dataset(source, by, reference, test, **settings):
    contrast = {"by": by, "reference": reference, "test": test, "method": "limma"}
    return {"source": source, **settings, "contrasts": {"main": contrast}}


DATASETS = {
    "GSE42872": build_dataset("GSE42872", "title", "*Control*", "*Vemurafenib*"),
    "GSE14520": build_dataset(
        "GSE14520", "Tissue", "Liver Non-Tumor Tissue", "Liver Tumor Tissue", platform="GPL571"
    ),
    "GSE781": build_dataset("GSE781", "title", "N*", "C*", platform="GPL96"),
    "GDS507": build_dataset("GDS507", "disease state", "normal", "RCC"),
    "GDS858": build_dataset("GDS858", "infection", "uninfected", "FRD440"),
}


def add_designs():
    """The data sets, with a paired contrast and one of five groups."""
    datasets = copy.deepcopy(DATASETS)
    liver, airway = datasets["GSE14520"], datasets["GDS858"]
    liver["extract_fields"] = {"patient": "source:(.+)[AB]$"}
    liver["contrasts"]["paired"] = liver["contrasts"]["main"] | {"adjust_for": "patient:pairs"}
    groups = ["uninfected", "FRD1", "FRD440", "FRD875", "FRD1234"]
    airway["contrasts"]["strains"] = {"by": "infection", "groups": groups, "method": "limma"}
    return datasets


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("series")
    with serve_directory(SHARED / "mirror") as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEGBENCH_GEO_URL", f"{server}/geo")
        patch.setenv("DEGBENCH_CACHE", str(directory / "cache"))
        run = run_workflow(directory, {"datasets": add_designs()})
    assert run.returncode == 0, run.stderr
    return directory / "results"


def read_genes(results, name, contrast="main"):
    path = results / "datasets" / name / contrast / "genes.tsv"
    return pd.read_csv(path, sep="\t", dtype={"probe": str}).set_index("probe")


def run_r_script(results, name, contrast="main"):
    directory = results / "datasets" / name / contrast
    subprocess.run(["Rscript", "reproduce.R"], cwd=directory, check=True)
    return pd.read_csv(directory / "limma_in_r.csv", dtype={"probe": str}).set_index("probe")


def assert_equal_to_r(ours, theirs):
    columns = {
        "log2_fold_change": "logFC",
        "mean_expression": "AveExpr",
        "statistic": "t",
        "p_value": "P.Value",
        "fdr": "adj.P.Val",
        "ci_low": "CI.L",
        "ci_high": "CI.R",
    }
    assert len(theirs) == ours["p_value"].count() > 20_000
    assert_allclose(
        ours.loc[theirs.index, list(columns)], theirs[list(columns.values())], 1e-8, 1e-12
    )


@pytest.mark.parametrize("name", DATASETS)
def test_genes_equal_limma(results, name):
    assert_equal_to_r(read_genes(results, name), run_r_script(results, name))
    assert read_genes(results, name).index[0] in (results / "report.html").read_text()


# A stand-in for limma 3.62's signature; that version is not packaged for the test machine.
NEWER_LIMMA = """
eBayes <- function(fit, legacy = NULL) { stopifnot(isTRUE(legacy)); limma::eBayes(fit) }
source("reproduce.R")
"""


def test_the_r_script_asks_a_newer_limma_for_the_legacy_prior(results):
    directory = results / "datasets/GSE42872/main"
    subprocess.run(["Rscript", "-"], input=NEWER_LIMMA.encode(), cwd=directory, check=True)


def test_the_known_top_gene_of_the_melanoma_series(results):
    top = read_genes(results, "GSE42872").iloc[0]
    assert top.name == "8133876"
    assert (round(top["log2_fold_change"], 5), round(top["statistic"], 3)) == (5.78017, 82.948)


def test_symbols_come_from_whatever_annotation_there_is(results):
    assert read_genes(results, "GDS507").loc["200000_s_at", "symbol"] == "PRPF8"
    assert read_genes(results, "GSE781").loc["1007_s_at", "symbol"] == "DDR1"
    assert read_genes(results, "GSE42872")["symbol"].isna().all()


PAIRED_IN_R = """
library(limma)
values <- as.matrix(read.delim("prepared.tsv.gz", row.names = 1))
titles <- read.delim("samples.tsv")$title
patient <- factor(sub(".*(LCS-[0-9]+).*", "\\\\1", titles))
tumour <- !grepl("Non-Tumor", titles)
stopifnot(all(table(patient, tumour) == 1), nlevels(patient) == 19)
fit <- eBayes(lmFit(values, model.matrix(~ patient + tumour)))
write.csv(topTable(fit, "tumourTRUE", number = Inf, confint = TRUE))
"""


def test_a_paired_analysis_equals_limma_with_its_own_design(results):
    directory = results / "datasets/GSE14520/paired"
    table = subprocess.check_output(["Rscript", "-"], input=PAIRED_IN_R.encode(), cwd=directory)
    ours = read_genes(results, "GSE14520", "paired")
    assert_equal_to_r(ours, pd.read_csv(io.BytesIO(table), index_col=0))
    assert_equal_to_r(ours, run_r_script(results, "GSE14520", "paired"))
    methods = pd.read_csv(directory / "methods.tsv.gz", sep="\t")
    adjusted = {"limma", "limma_trend", "limma_robust", "treat", "joint_t"}
    assert set(methods.loc[~methods["unadjusted"], "method"]) == adjusted


def test_the_moderated_f_test_equals_limma(results):
    theirs = run_r_script(results, "GDS858", "strains")
    ours = read_genes(results, "GDS858", "strains").loc[theirs.index]
    assert_allclose(
        ours[["statistic", "p_value", "fdr"]], theirs[["F", "P.Value", "adj.P.Val"]], 1e-8
    )
    pairs = pd.read_csv(results / "datasets/GDS858/strains/pairwise.tsv.gz", sep="\t")
    first = pairs.query("reference == 'uninfected' and test == 'FRD1'").set_index("probe")
    assert_allclose(first.loc[theirs.index, "log2_fold_change"], theirs.iloc[:, 0], 1e-8, 1e-12)
