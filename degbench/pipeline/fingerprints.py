"""Rule parameters for the changes that Snakemake cannot see: library code and users' files."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from degbench.common.versions import get_library_versions
from degbench.sources.cel.detection import list_directory

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^\s*from (degbench[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _scan_file(path: Path) -> tuple[bytes, list[Path]]:
    """Return a file's digest, and the library modules and templates that it loads."""
    content, paths = path.read_bytes(), list[Path]()
    for module, names in _IMPORT.findall(content):
        stem = _ROOT.joinpath(*module.decode().split("."))
        submodules = (stem / f"{name}.py" for name in re.findall(r"\w+", names.decode()))
        paths += submodules if stem.is_dir() else [stem.with_suffix(".py")]
    if path.is_relative_to(_ROOT / "degbench") and b'"templates"' in content:
        paths += path.with_name("templates").glob("*")
    return sha256(content).digest(), [file for file in paths if file.is_file()]


@cache
def hash_code(script: Path, *modules: str) -> str:
    """Hash a script, the `modules` that it loads by name, their imports and library versions."""
    pending = [script, *(_ROOT.joinpath(*name.split(".")).with_suffix(".py") for name in modules)]
    digests: dict[Path, bytes] = {}
    while pending:
        if (path := pending.pop()) not in digests:
            digests[path], imports = _scan_file(path)
            pending += imports
    versions = repr(get_library_versions()).encode()
    return sha256(b"".join(sorted(digests.values())) + versions).hexdigest()[:16]


@cache
def _stamp_file(path: Path) -> str:
    if path.is_dir():
        stamps = [(str(file.relative_to(path)), _stamp_file(file)) for file in list_directory(path)]
        return sha256(ascii(stamps).encode()).hexdigest()[:16]
    return f"{path.stat().st_size}@{path.stat().st_mtime_ns}" if path.exists() else "absent"


def stamp_files(paths: Iterable[Path]) -> list[str]:
    """Return sizes and times, which also change when a file is replaced by an older one.

    Users' files are not rule inputs, because one missing input would stop every data set.
    """
    return [_stamp_file(path) for path in paths]
