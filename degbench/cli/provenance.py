"""The subcommands `downloads`, `archive` and `verify`."""

import sys
from pathlib import Path

import click

from degbench.provenance import DEFAULT_TOLERANCE

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("path", type=_PATH, default=".", metavar="[DIRECTORY_OR_LOCK_FILE]")
@click.argument("names", nargs=-1)
@click.option("--accept", is_flag=True, help="Let the next run use the files as they are now.")
def downloads(path: Path, names: tuple[str, ...], accept: bool) -> None:
    """Ask the servers whether the locked downloads, or those in NAMES, were revised."""
    from degbench.sources.download.revisions import REVISIONS, UNCHANGED, check_downloads

    statuses = check_downloads(path, names, accept=accept)
    for name, status in statuses.items():
        click.echo(f"{name}: {status}")
    if set(statuses.values()).intersection(REVISIONS):
        accepted = "Accepted: the next run fetches these files, and renews the results."
        click.echo(accepted if accept else "To use the changed files, repeat this with --accept.")
    if set(statuses.values()) - {UNCHANGED, *(REVISIONS if accept else ())}:
        sys.exit(1)


@click.command()
@click.argument("directory", type=_PATH)
@click.option("-o", "--output", type=_PATH, required=True, metavar="FILE.zip")
@click.option("--license", metavar="SPDX_ID", help="The deposit's licence, such as CC-BY-4.0.")
def archive(directory: Path, output: Path, license: str | None) -> None:
    """Pack the finished run in DIRECTORY, with its inputs, as an RO-Crate."""
    from degbench.provenance.archive import archive_run

    archive_run(directory, output, license=license)
    click.echo(f"Wrote {output}", err=True)


@click.command()
@click.argument("path", type=_PATH, metavar="DIRECTORY_OR_ZIP")
@click.option("--run-plugins", is_flag=True, help="Run the archive's plug-ins: arbitrary code.")
@click.option(
    "--tolerance", default=DEFAULT_TOLERANCE, show_default=True, help="Relative, for the rerun."
)
def verify(path: Path, run_plugins: bool, tolerance: float) -> None:
    """Check a run against its manifest. An archive is also run again, offline."""
    from degbench.provenance.verification import verify_run

    verification = verify_run(path, run_plugins=run_plugins, tolerance=tolerance)
    click.echo(verification)
    if not verification:
        sys.exit(1)
