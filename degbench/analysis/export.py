"""The preprocessed values and design matrix of a contrast, with R code that repeats its method."""

import re
from itertools import combinations
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from degbench.analysis.main_fit import MainFit
from degbench.common.tables import write_table
from degbench.methods.method import Method
from degbench.methods.model.spec import ModelSpec


class RCall(NamedTuple):
    template: Literal["limma", "per_gene"]
    arguments: str
    """For the template's `test_genes`: an R function, then that function's options."""


R_CALLS = {
    "limma": RCall("limma", "eBayes"),
    "voom": RCall("limma", "eBayes"),
    "limma_trend": RCall("limma", "eBayes, trend = TRUE"),
    "limma_robust": RCall("limma", "eBayes, robust = TRUE"),
    "limma_trend_robust": RCall("limma", "eBayes, trend = TRUE, robust = TRUE"),
    "treat": RCall("limma", "treat, lfc = {settings.treat_threshold!r}"),
    "welch": RCall("per_gene", "t.test"),
    "anova": RCall("per_gene", "t.test, var.equal = TRUE"),
    "wilcoxon": RCall("per_gene", "test_ranks"),
    "mann_whitney": RCall("per_gene", "score_ranks"),
    "fold_change": RCall("per_gene", "subtract_means"),
}
"""The methods that have an equivalent in base R or limma. For the others the script runs limma."""


def _escape_text(text: str) -> str:
    """Escape all but printable ASCII, and quotes and backslashes, for an R string or comment."""
    return re.sub(r'[^ -~]|["\\]', lambda match: f"\\U{{{ord(match[0]):x}}}", text)


def _uses_weights(method: Method, spec: ModelSpec) -> bool:
    """For counts, the script runs voom, also in place of a method that R lacks."""
    return bool(spec.counts) and (method.needs_counts or method.name not in R_CALLS)


def _describe_difference(method: Method, spec: ModelSpec, table: str) -> str:
    """Say how R's numbers differ from `table`; blank if they do not."""
    if method.name not in R_CALLS:
        name = _escape_text(method.name)
        reason = "This script does not repeat" if method.needs_counts else "R has no equivalent of"
        substitute = "voom" if _uses_weights(method, spec) else "limma"
        return f"{reason} {name}: these numbers are {substitute}'s, and will differ from {table}."
    if not method.gives_p_values:
        return f"R has no equivalent of the permutation FDR in {table}: only the score is repeated."
    return ""


def _render_script(fit: MainFit) -> str:
    def get_call(method: Method) -> RCall:
        template, arguments = R_CALLS.get(method.name, R_CALLS["limma"])
        return RCall(template, arguments.format(settings=fit.model.settings))

    spec, method = fit.model.spec, fit.result.method
    pair_calls, differences = {}, [_describe_difference(method, spec, "genes.tsv")]
    numbers = combinations(range(1, len(spec.group_sizes) + 1), 2)
    for pair, result in zip(numbers, fit.pair_results.values(), strict=False):
        pair_calls[pair] = get_call(result.method)
        table = f"pairwise.tsv.gz for groups {pair[0]} and {pair[1]}"
        differences.append(_describe_difference(result.method, spec, table))
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    env = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    return env.get_template(f"{get_call(method).template}.R.jinja").render(
        method_name=_escape_text(method.name),
        call=get_call(method),
        pair_calls=pair_calls,
        differences=list(filter(None, differences)),
        model=spec.model,
        has_counts=bool(spec.counts),
        uses_weights=_uses_weights(method, spec),
        change_column=fit.model.change_column,
    )


def export_fit(fit: MainFit, directory: Path) -> None:
    model = fit.model
    counts = model.selection.counts
    values = counts.values if counts else model.selection.values
    write_table(model.tabulate_values(values), directory / "prepared.tsv.gz")
    linear_model, random_field = model.design.model, model.design.random_field
    design = pd.DataFrame(linear_model.design_matrix, columns=model.design.coefficient_names)
    design.insert(0, "sample", model.samples.index, allow_duplicates=True)
    if counts:
        design.insert(
            design.shape[1], "effective size", counts.library_sizes, allow_duplicates=True
        )
    if random_field:
        design.insert(
            design.shape[1], f"{random_field}: block", linear_model.blocks, allow_duplicates=True
        )
    write_table(design, directory / "design.tsv")
    (directory / "reproduce.R").write_text(_render_script(fit))
