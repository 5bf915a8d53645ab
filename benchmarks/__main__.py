"""Run the chosen parts of the benchmark and print a Markdown table for each."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from benchmarks import (
    checks,
    counts,
    gene_sets,
    jobs,
    normalization,
    rma,
    scaling,
    shapes,
    statistics,
)
from benchmarks.measuring import BenchmarkInputs
from degbench.preprocessing.dataset import preprocess_dataset
from degbench.settings.contrast import PreprocessingSettings, SourceSettings
from degbench.sources.load import load_source

PARTS = {
    "statistics": statistics.measure_statistics,
    "jobs": jobs.measure_whole_jobs,
    "shapes": shapes.measure_python,
    "interfaces": shapes.measure_command_and_workflow,
    "size": scaling.measure_large_study,
    "rules": scaling.measure_rules,
    "batch": scaling.measure_planning,
    "normalization": normalization.measure_normalization,
    "rma": rma.measure_rma,
    "counts": counts.measure_counts,
    "gene_sets": gene_sets.measure_gene_sets,
    "search": checks.measure_search,
    "papers": scaling.measure_papers,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--source", default="GSE9750", help="Real values with 60 or more samples.")
@click.option(
    "--papers", default="config/papers.yaml", type=Path, help="The papers' configuration."
)
def main(parts: tuple[str, ...], source: str, papers: Path) -> None:
    """Time degbench. By default: statistics, jobs and shapes."""
    dataset = load_source(SourceSettings(source=[source]))
    values = preprocess_dataset(dataset, PreprocessingSettings(normalize="none")).dataset.values
    for part in parts or list(PARTS)[:3]:
        with TemporaryDirectory() as scratch:
            rows = list(PARTS[part](BenchmarkInputs(values, Path(scratch), papers.resolve())))
        click.echo(f"\n## {part}\n\n{pd.DataFrame(rows).to_markdown(index=False, floatfmt='.3g')}")


main()
