"""The result of `degbench.analyze_contrast`. Only the main fit is computed in advance."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import degbench
from degbench.analysis.file_names import TABLE_FILES
from degbench.analysis.gene_table import build_gene_table, count_calls, count_tested
from degbench.analysis.main_fit import MainFit
from degbench.analysis.pair_tables import write_pair_tables
from degbench.analysis.result import ContrastTables, format_directions
from degbench.api.checks import CheckResult
from degbench.api.staging import stage_files
from degbench.common.errors import InputError
from degbench.common.files import check_not_inputs
from degbench.common.notes import Note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from degbench.checks.check import Check
    from degbench.gene_sets.matching import MatchedSets


class ContrastResult:
    """The gene table and diagnostics of a contrast, and on demand all its tables and figures."""

    genes: pd.DataFrame
    """The table that `degbench compare` writes."""
    method: str
    """The name of the method behind `genes`."""
    notes: list[Note]
    reproduction: CheckResult | None
    """With `published_table`: the verdict on it, and the variants that fit it best."""
    sensitivity: CheckResult | None
    gene_sets: CheckResult | None
    """With `gene_sets`: its `table` is gene_sets.tsv."""

    def __init__(
        self,
        fit: MainFit,
        input_paths: Sequence[Path],
        checks: Sequence[CheckResult] = (),
        matched_sets: MatchedSets | None = None,
    ) -> None:
        self.fit, self.input_paths, self.matched_sets = fit, input_paths, matched_sets
        self._checks = {result.check.name: result.check for result in checks}
        by_name = {result.check.name: result for result in checks}
        self.reproduction, self.sensitivity = map(by_name.get, ("reproduction", "sensitivity"))
        self.gene_sets = by_name.get("gene_sets")
        self.genes, self.method = build_gene_table(fit.model, fit.result), fit.result.method.name
        threshold, design = fit.model.analysis.fdr, fit.model.design
        up, down = count_calls(self.genes, fit.model)
        row_name = f"{fit.model.row_name}s"
        text = (
            f"{up + down:,} of {count_tested(self.genes):,} {row_name} at an FDR of {threshold:g} "
            f"({format_directions(up, down, design.kind, len(design.labels))})."
        )
        self.notes = [*fit.notes, Note("Result", text)]
        outlines = (check.summary.outline for check in self._checks.values())
        self.notes += (Note(outline.title, outline.conclusion) for outline in outlines)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The decisions and flags: `topic`, `text`, `warning` and the `samples` concerned."""
        return pd.DataFrame(map(asdict, self.notes))

    @cached_property
    def pairs(self) -> dict[tuple[str, str], pd.DataFrame]:
        """With three or more groups, the gene table of each (reference, test)."""
        results = self.fit.pair_results.items()
        return {pair: build_gene_table(self.fit.model, result) for pair, result in results}

    @cached_property
    def _all_methods(self) -> ContrastTables:
        from degbench.analysis.contrast_tables import build_contrast_tables

        return build_contrast_tables(self.fit, *self._names)

    @property
    def _names(self) -> tuple[str, str]:
        """Those of the data set and the contrast, which only a configuration would give."""
        return (
            self.fit.model.dataset.description.accession or "dataset",
            self.fit.model.design.field,
        )

    def _finalize_tables(self, inflated: Sequence[str] = ()) -> ContrastTables:
        from degbench.analysis.final_tables import finalize_tables

        return finalize_tables(self._all_methods, inflated)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The workflow's tables by file name without its suffix. The first use runs all methods."""
        tables = self._finalize_tables()
        return {name: tables.get_table(name) for name in TABLE_FILES}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The workflow's figures by name. The first use runs all methods."""
        from degbench.report.figures.contrast import draw_contrast

        return {chart.name: chart.figure for chart in draw_contrast(self._finalize_tables())}

    def write(
        self, directory: str | PathLike[str], calibration: degbench.Calibration | None = None
    ) -> None:
        """Write the files of the workflow's `results/datasets/DATASET/CONTRAST`, and a report."""
        from degbench.api.output import list_optional_paths, write_contrast_files

        if calibration and getattr(calibration, "result", None) is not self:
            raise InputError("`calibration` must come from calibrate_methods on this result")
        tables = self._finalize_tables(calibration.inflated if calibration else ())
        advice = calibration.summary if calibration else None
        checks = dict(self._checks)
        if calibration and calibration.gene_sets:
            checks[calibration.gene_sets.check.name] = calibration.gene_sets.check
        target = Path(directory).expanduser()
        obsolete = list_optional_paths(target)
        check_not_inputs((target / name for name in obsolete), self.input_paths)
        with stage_files(directory, self.input_paths, "summary.json") as temporary_directory:
            self._save_checks(checks.values(), temporary_directory)
            write_contrast_files(temporary_directory, self.fit, tables, advice, checks)
            obsolete -= list_optional_paths(temporary_directory)
        for name in obsolete:
            (target / name).unlink(missing_ok=True)

    def write_checks(self, directory: str | PathLike[str]) -> None:
        """Write only the files of `gene_sets`, `published_table` and `sensitivity`."""
        if self._checks:
            with stage_files(directory, self.input_paths) as temporary_directory:
                self._save_checks(self._checks.values(), temporary_directory)

    def _save_checks(self, checks: Iterable[Check], directory: Path) -> None:
        from degbench.report.figures.checks import save_check

        for check in checks:
            save_check(check, directory, *self._names)

    def write_pairs(self, directory: str | PathLike[str]) -> None:
        """Write each table of `pairs` as TEST_minus_REFERENCE.tsv."""
        with stage_files(directory, self.input_paths) as temporary_directory:
            write_pair_tables(self.fit, temporary_directory)

    def _list_headlines(self) -> list[str]:
        topics = ("Direction", "Method", "Result", "Gene sets", "Published table", "Sensitivity")
        return [str(note) for note in self.notes if note.warning or note.topic in topics]

    def __repr__(self) -> str:
        return "\n  ".join(["ContrastResult", *self._list_headlines()])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(line)}</li>" for line in self._list_headlines())
        table = self.genes.head(10).to_html(index=False, float_format="{:.3g}".format)
        return f"<strong>ContrastResult</strong><ul>{items}</ul>{table}"
