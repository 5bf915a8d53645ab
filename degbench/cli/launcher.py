"""The Snakemake arguments behind `degbench run`."""

import re
from collections.abc import Sequence
from pathlib import Path

from degbench.common.files import check_writable, get_workflow_directory
from degbench.settings.config_files import read_config

_SETS_CORES = re.compile(r"-[a-zA-Z]*?[cj](\d+|all)?$|--(cores|jobs|profile|workflow-profile)(=|$)")
_SETS_VERBOSITY = re.compile(r"-[a-zA-Z]*[nqp]|--(dry-?run|quiet|verbose)")


def build_snakemake_arguments(
    configfiles: Sequence[Path], directory: str | None, arguments: Sequence[str]
) -> list[str]:
    for path in configfiles:
        read_config(path)  # Snakemake's error for invalid YAML names neither line nor cause
    for name in (".snakemake", "results", "logs"):
        check_writable(Path(directory or ".").expanduser() / name)
    command = []
    if not any(map(_SETS_VERBOSITY.match, arguments)):
        command += ["--quiet", "rules", "reason", "host"]
    if configfiles:
        command += ["--configfiles", *(str(path.resolve()) for path in configfiles)]
    # An option with one value ends those lists, so that a target is not taken for a file.
    command.append(f"--snakefile={get_workflow_directory() / 'Snakefile'}")
    if directory:
        command.append(f"--directory={directory}")
    if not any(map(_SETS_CORES.match, arguments)):
        command.append("--cores=all")
    return [*command, *arguments]
