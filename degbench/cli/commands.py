"""The `degbench` command. Each subcommand imports what it needs, to keep start-up short."""

import gc
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from degbench import __version__
from degbench.analysis.file_names import CHECK_FILES
from degbench.cli import provenance
from degbench.common.errors import OUT_OF_MEMORY, DegbenchError, InputError
from degbench.common.files import check_not_inputs, check_writable, write_atomically
from degbench.settings.base import Settings
from degbench.settings.contrast import (
    AnalysisSettings,
    ContrastSettings,
    PreprocessingSettings,
    SourceSettings,
)
from degbench.settings.findings import GeneSetSettings

_METAVARS = {
    "gene_sets": "NAME|FILE",
    "samples": "FILE",
    "annotation": "FILE",
    "published_table": "FILE",
    "published_columns": "KEY=HEADING",
    "expected_author": "SURNAME",
    "supplementary_file": "NAME",
    "quantity": "NAME",
    "by": "FIELD",
    "slope": "FIELD",
    "interaction": "KEY=VALUE",
    "where": "FIELD=VALUE",
    "extract_fields": "NAME=FIELD:REGEX",
    "technical_replicates": "FIELD",
}


class _ErrorReportingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` closes the pipe
        except (DegbenchError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(OUT_OF_MEMORY) from None


@click.group(
    cls=_ErrorReportingGroup,
    commands=[provenance.archive, provenance.downloads, provenance.verify],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """From a GEO accession to a gene list, with evidence on which test suits the data."""


@main.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.option(
    "--configfile",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your configuration. Without one, the example runs.",
)
@click.option("--directory", help="Where results/ and logs/ go. By default, here.")
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[SNAKEMAKE OPTIONS AND TARGETS]"
)
def run(configfile: tuple[Path, ...], directory: str | None, arguments: tuple[str, ...]) -> None:
    """Run the workflow, on all cores unless told otherwise."""
    from snakemake.cli import main as snakemake

    from degbench.cli.launcher import build_snakemake_arguments

    snakemake(build_snakemake_arguments(configfile, directory, arguments))


def _add_options(block: type[Settings], *keys: str) -> Callable[[Any], Any]:
    """Return a decorator that adds an option for each of `keys`, by default all of `block`."""

    def decorate(command: Any) -> Any:
        for key in reversed([key for key in keys or block.model_fields if key != "source"]):
            field = block.model_fields[key]
            kind, choices = get_origin(field.annotation), get_args(field.annotation)
            command = click.option(
                *["--group"] * (key == "groups"),
                f"--{key.replace('_', '-')}",
                key,
                multiple=kind in (list, dict) or key in ("interaction", "published_columns"),
                is_flag=field.annotation is bool or None,
                required=field.is_required(),
                metavar="|".join(choices) if kind is Literal else _METAVARS.get(key, "VALUE"),
                help=field.description,
            )(command)
        return command

    return decorate


@main.command()
@click.argument("source", nargs=-1, required=True)
@_add_options(SourceSettings)
@click.option("--no-values", is_flag=True, help="Read a series matrix no further than its header.")
@click.option("--table", is_flag=True, help="Print the sample table, to edit into a sample sheet.")
def inspect(no_values: bool, table: bool, **options: Any) -> None:
    """Show the sample fields and scale of SOURCE, and a configuration to start from."""
    from degbench.cli.inspection import build_sample_table, format_summary, inspect_source
    from degbench.common.tables import write_rows

    _parse_assignments(options, "extract_fields")
    source = SourceSettings.from_options(options)
    inspections = inspect_source(source, load_values=not (no_values or table))
    if table:
        for message in (message for item in inspections for message in item.messages):
            click.echo(message, err=True)
        write_rows(build_sample_table(inspections), sys.stdout.buffer)
        return
    click.echo(format_summary(inspections).encode())
    if all(item.error for item in inspections):
        sys.exit(1)


def _split_assignment(option: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--{option.replace('_', '-')} takes {_METAVARS[option]}, not '{text}'")
    return name.strip(), value


def _parse_assignments(options: dict[str, Any], *keys: str) -> None:
    for key in keys:
        options[key] = dict(_split_assignment(key, text) for text in options[key])


def _parse_conditions(texts: tuple[str, ...]) -> dict[str, list[str]]:
    """Split at the first `=`. If that is part of a field's name, `build_design` rejoins it."""
    conditions: dict[str, list[str]] = {}
    for field, value in (_split_assignment("where", text) for text in texts):
        conditions.setdefault(field.casefold(), []).append(value)
    return conditions


def _parse_interaction(texts: tuple[str, ...]) -> dict[str, Any] | None:
    """Take `by=genotype`, or several such keys with commas, or the configuration's `{by: …}`."""
    block: dict[str, Any] = {}
    for text in texts:
        text = text.strip().removeprefix("{").removesuffix("}")
        for item in re.split(r"(?i),\s*(?=[\"']?(?:by|reference|test)[\"']?\s*[=:])", text):
            if not (
                match := re.fullmatch(r"[\"']?(\w+)[\"']?\s*[=:]\s*([\"']?)(.*)\2", item.strip())
            ):
                raise InputError(
                    f"--interaction takes by=FIELD, reference=VALUE and test=VALUE, not '{item}'"
                )
            block.setdefault(match[1].lower(), []).append(match[3])
    if len(block.get("by", ())) == 1:
        block["by"] = block["by"][0]
    return block or None


@main.command()
@click.argument("source", nargs=-1, required=True)
@_add_options(SourceSettings)
@_add_options(PreprocessingSettings)
@_add_options(ContrastSettings)
@_add_options(GeneSetSettings)
@_add_options(AnalysisSettings, "seed", "permutations")
@click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE", help="A file with your own test."
)
@click.option("--lock-file", metavar="FILE", help="Record the downloads, and refuse revised ones.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
@click.option(
    "--pairwise",
    type=click.Path(file_okay=False, path_type=Path),
    help="With three or more groups, write each pair's gene table into this directory.",
)
def compare(
    output: Path | None, pairwise: Path | None, source: tuple[str, ...], **options: Any
) -> None:
    """Test one contrast of SOURCE: a GEO or ArrayExpress accession, a GEO file, or a matrix.

    Writes the gene table (test minus reference) to standard output, and the decisions to standard
    error. A value matches whole, in any case; * is a wildcard; a repeated option means any of them.
    With -o, the files of --gene-sets, --published-table and --sensitivity go beside the gene table.
    """
    from degbench.api.contrast import analyze_contrast
    from degbench.common.tables import write_rows, write_table

    gc.freeze()  # one collection of the imported objects would take a twentieth of the run
    if output:
        if not (output := output.expanduser()).parent.is_dir():
            raise InputError(f"cannot write {output}: the directory {output.parent} does not exist")
        check_writable(output)
        has_checks = options["published_table"] or options["sensitivity"] or options["gene_sets"]
        if has_checks and any(output.name in names for names in CHECK_FILES.values()):
            raise InputError(f"{output.name} is the name of a check's file; choose another for -o")
    elif options["gene_sets"]:
        raise InputError("--gene-sets needs -o FILE, as it writes gene_sets.tsv beside that file")
    if pairwise and not options["groups"]:
        raise InputError("--pairwise needs three or more groups, each given with --group")
    options["interaction"] = _parse_interaction(options["interaction"])
    options["where"] = _parse_conditions(options["where"])
    _parse_assignments(options, "extract_fields", "published_columns")
    result = analyze_contrast(list(source), **options)
    check_not_inputs([output] if output else [], result.input_paths)
    if pairwise:
        result.write_pairs(pairwise)
    if output and (output.is_file() or not output.exists()):
        result.write_checks(output.parent)
    click.echo("\n".join(map(str, result.notes)), err=True)
    genes = result.genes
    del result  # frees the values, which would add to the peak memory of writing
    if not output:
        write_rows(genes, sys.stdout.buffer)
    elif output.exists() and not output.is_file():  # a device or a pipe must not be replaced
        write_table(genes, output)
    else:
        with write_atomically(output.resolve()) as temporary_path:
            write_table(genes, temporary_path)
