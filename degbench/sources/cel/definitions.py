"""Chip definitions: the cells of each probe set, from Bioconductor's CDF packages."""

import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from degbench.common.arrays import Ints
from degbench.common.errors import InputError
from degbench.common.files import write_atomically
from degbench.sources import r_data
from degbench.sources.download import cache
from degbench.sources.download.transfer import NotFoundError
from degbench.sources.files import SourceFile

_URL = "https://bioconductor.org/packages/3.18/data/annotation/src/contrib/{}_2.18.0.tar.gz"
_ALIASES = {"3101a03": "hu6800", "ecoligenome": "ecoli"}
_PARSED_DIRECTORY = "parsed/chip-format-1"
_PLATFORMS = {
    "ath1121501cdf": "GPL198",
    "celeganscdf": "GPL200",
    "drosophila2cdf": "GPL1322",
    "hgfocuscdf": "GPL201",
    "hgu133a2cdf": "GPL571",
    "hgu133acdf": "GPL96",
    "hgu133atagcdf": "GPL96",
    "hgu133bcdf": "GPL97",
    "hgu133plus2cdf": "GPL570",
    "hgu219cdf": "GPL13667",
    "hgu95acdf": "GPL91",
    "hgu95av2cdf": "GPL8300",
    "hthgu133acdf": "GPL3921",
    "hu6800cdf": "GPL80",
    "hugene10stv1cdf": "GPL6244",
    "mgu74av2cdf": "GPL81",
    "moe430acdf": "GPL339",
    "moe430bcdf": "GPL340",
    "mogene10stv1cdf": "GPL6246",
    "mouse4302cdf": "GPL1261",
    "mouse430a2cdf": "GPL8321",
    "primeviewcdf": "GPL15207",
    "rae230acdf": "GPL341",
    "rat2302cdf": "GPL1355",
    "rgu34acdf": "GPL85",
    "yeast2cdf": "GPL2529",
    "ygs98cdf": "GPL90",
    "zebrafishcdf": "GPL1319",
}


@dataclass(frozen=True)
class ChipDefinition:
    probe_sets: NDArray[np.str_]
    """Sorted by code point."""
    sizes: Ints
    """Each probe set's count of perfect-match cells."""
    cells: Ints
    """Their indices into `Scan.intensities`, one probe set after another."""
    shape: Ints
    """The column and row counts; empty in old packages."""


def get_package_name(chip: str) -> str:
    stem = re.sub(r"[-_ ]", "", chip.lower()).removesuffix("cdf")
    return f"{_ALIASES.get(stem, stem)}cdf"


def get_chip_platform(chip: str) -> str:
    """The platform that annotates the chip's probe sets, or a blank."""
    return _PLATFORMS.get(get_package_name(chip), "")


def _parse_definition(package: str, objects: dict[str, r_data.Node]) -> ChipDefinition:
    matrices = dict(sorted(r_data.iterate_environment(objects[package])))
    columns = [matrix.value[: matrix.value.size // 2] for matrix in matrices.values()]
    cells = np.ma.filled(np.ma.concatenate(columns).astype(float), np.nan) - 1
    if not (cells.min() >= 0 and all(column.size for column in columns)):
        raise ValueError("a probe set lacks perfect-match cells")
    shape = []
    if node := objects.get(f"{package.removesuffix('cdf')}dim"):
        dimensions = dict(r_data.iterate_environment(node))
        shape = [dimensions[key].value[0] for key in ("NCOL", "NROW")]
    sizes = np.array([column.size for column in columns])
    return ChipDefinition(
        np.array(list(matrices)), sizes, cells.astype(np.intp), np.array(shape, np.intp)
    )


def read_definition(package: str, path: Path, sha256: str) -> ChipDefinition:
    """Parsing takes seconds, so the result is cached under the archive's checksum."""
    parsed_path = cache.get_cache_directory() / _PARSED_DIRECTORY / f"{sha256}.npz"
    with (
        suppress(OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile),
        parsed_path.open("rb") as file,
    ):
        return ChipDefinition(**np.load(file))
    with r_data.open_package_data(path, package) as objects:
        definition = _parse_definition(package, objects)
    with suppress(OSError):  # a shared cache may be read-only
        parsed_path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(parsed_path) as temporary_path:
            np.savez(temporary_path, **vars(definition))
    return definition


def fetch_definition(chip: str, file_name: str) -> tuple[ChipDefinition, SourceFile]:
    """`file_name` is a CEL file of the chip, for messages."""
    package = get_package_name(chip)

    def validate_package(path: Path) -> None:
        read_definition(package, path, SourceFile.from_path(path).sha256)

    if re.fullmatch(r"[a-z0-9][a-z0-9.]{0,80}", package):  # it enters a URL and a path
        with suppress(NotFoundError):
            url = _URL.format(package)
            path, file = cache.fetch_file(Path(url).name, url, validate_package)
            return read_definition(package, path, file.sha256), file
    raise InputError(
        f"{file_name} is from the chip {chip[:80]!r}, which has no chip definition: Bioconductor "
        f"has no package {package[:80]!r}. It has none for Exon, HTA, Clariom, SNP and most Gene "
        "ST arrays. Use the study's deposited values, without `use_raw_data`."
    )
