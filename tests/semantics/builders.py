"""Simulated studies with planted changes, as matrices and as GEO series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import degbench

GROUPS = {"by": "group", "reference": "a", "test": "b"}


@dataclass
class Study:
    values: pd.DataFrame
    """Log2 values, genes × samples."""
    sheet: pd.DataFrame
    truth: pd.Series

    @property
    def is_test(self):
        return (self.sheet["group"] == "b").to_numpy()

    def analyze(self, values=None, **options):
        values = self.values if values is None else values
        return degbench.analyze_contrast(values, **{"samples": self.sheet} | GROUPS | options)

    def assert_recovered(self, result, max_error=0.2):
        found, false, error = score_calls(result.genes.set_index("probe"), self.truth)
        changed_count = np.count_nonzero(self.truth)
        assert found >= 0.8 * changed_count
        assert false <= 4 + 0.15 * changed_count
        assert error <= max_error


def simulate_study(seed, gene_count=800, sizes=(5, 5), changed=0.08, up=0.5, sd=0.25, level=8):
    rng = np.random.default_rng(seed)
    probes = pd.Index([f"G{index}" for index in range(gene_count)], name="probe")
    groups = np.repeat(["a", "b"], sizes)
    samples = [f"{group}_{index}" for index, group in enumerate(groups)]
    effects = rng.uniform(1.2, 2.4, gene_count) * np.where(rng.random(gene_count) < up, 1, -1)
    truth = pd.Series(effects * (rng.random(gene_count) < changed), probes)
    sds = sd * np.sqrt(12 / rng.chisquare(12, (gene_count, 1)))
    values = rng.uniform(level - 3, level + 4, (gene_count, 1)) + np.outer(truth, groups == "b")
    values += sds * rng.standard_normal(values.shape)
    sheet = pd.DataFrame({"group": groups}, pd.Index(samples, name="sample"))
    return Study(pd.DataFrame(values, probes, samples), sheet, truth)


def score_calls(genes, truth):
    """Return the true calls, the false calls, and the median error of the true changes."""
    truth = truth[truth != 0]
    called = genes.loc[genes["fdr"] <= 0.05, "log2_fold_change"]
    found = int((called.reindex(truth.index) * truth > 0).sum())
    errors = genes["log2_fold_change"].reindex(truth.index) - truth
    return found, len(called.index.difference(truth.index)), errors.abs().median()


def write_series(directory, study, values=None, series=(), **attributes):
    """Save a series matrix. An attribute is one text for all samples, or a list of texts."""
    values = study.values if values is None else values
    count = values.shape[1]
    ids = attributes.pop("geo_accession", [f"GSM{1000 + index}" for index in range(count)])
    defaults = {
        "title": [f"specimen {index}" for index in range(count)],
        "geo_accession": ids,
        "platform_id": "GPL77",
        "characteristics_ch1": [f"group: {group}" for group in study.sheet["group"]],
    }
    series = {"geo_accession": "GSE77", "type": "Expression profiling by array"} | dict(series)
    lines = [f'!Series_{key}\t"{text}"' for key, text in series.items()]
    for key, cells in (defaults | attributes).items():
        cells = [cells] * count if isinstance(cells, str) else cells
        lines.append("\t".join([f"!Sample_{key.rstrip('_')}", *(f'"{cell}"' for cell in cells)]))
    table = values.set_axis(ids, axis=1).to_csv(sep="\t", index_label="ID_REF", float_format="%.6g")
    lines += ["!series_matrix_table_begin", f"{table}!series_matrix_table_end\n"]
    path = directory / "GSE77_series_matrix.txt"
    path.write_text("\n".join(lines), "utf-8")
    return path


def analyze_series(path, **options):
    return degbench.analyze_contrast(path, **GROUPS | options)


def join_notes(result, warnings_only=False):
    return "\n".join(str(note) for note in result.notes if note.warning or not warnings_only)
