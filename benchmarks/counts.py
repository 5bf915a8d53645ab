"""From a file of counts to the gene table, against edgeR with voom, and DESeq2."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose

import degbench
from benchmarks.measuring import DEGBENCH, BenchmarkInputs, Row, run_command, time_call


def _run_r(directory: Path, method: str) -> tuple[float, float]:
    """The seconds of the analysis alone, and of the whole process."""
    script = Path(__file__).with_suffix(".R")
    usage = run_command(["Rscript", script, "c.tsv", "s.tsv", method, method], directory)
    return float((directory / f"{method}.seconds").read_text()), usage.seconds


def measure_counts(inputs: BenchmarkInputs) -> Iterator[Row]:
    """NCBI's counts of GSE164073, mock against infected."""
    directory, dataset = inputs.scratch, degbench.load_dataset("GSE164073")
    table = pd.DataFrame(dataset.values, dataset.probes.index, dataset.samples.index).astype(int)
    groups = dataset.samples["infection"].eq("mock").map({True: "a", False: "b"}).rename("group")
    command = [*DEGBENCH, "compare", "c.tsv", "--samples=s.tsv", "-o", "genes.tsv"]
    command += ["--by=group", "--reference=a", "--test=b"]
    for ids in (groups.index[dataset.samples["tissue"] == "cornea"], groups.index):
        table[ids].to_csv(directory / "c.tsv", sep="\t")
        groups[ids].to_csv(directory / "s.tsv", sep="\t", index_label="sample")
        analyze = partial(
            degbench.analyze_contrast,
            directory / "c.tsv",
            samples=directory / "s.tsv",
            by="group",
            reference="a",
            test="b",
        )
        rounds = []
        for index in range(7):  # in turn, as a shared machine's speed drifts
            own = time_call(analyze, 0), run_command(command, directory).seconds
            rounds.append({"In process (s)": own[0], "Command (s)": own[1]})
            for method in ["voom", "deseq2"] if index < 3 else ["voom"]:
                alone, whole = _run_r(directory, method)
                rounds[-1] |= {
                    f"{method}, in process": alone / own[0],
                    f"{method}, whole": whole / own[1],
                }
        row: Row = {"Samples": len(ids), **pd.DataFrame(rounds).median()}
        expected = pd.read_csv(directory / "voom", sep="\t", index_col=0).rename(index=str)["t"]
        actual = analyze(method="voom").genes.set_index("probe")["statistic"]
        assert_allclose(actual[expected.index], expected, 0, 1e-7)
        yield row
