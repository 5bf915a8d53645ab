"""Write a result's files into a directory, all or none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from degbench.common.errors import InputError
from degbench.common.files import check_not_inputs, check_writable


@contextmanager
def stage_files(
    directory: str | PathLike[str], input_paths: Sequence[Path], marker: str = ""
) -> Iterator[Path]:
    """Move the files into place when all are complete. `marker` shows an earlier result."""
    target = Path(directory).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".temporary-", dir=target) as name:
        yield Path(name)
        paths = {p: target / p.relative_to(name) for p in Path(name).rglob("*") if p.is_file()}
        check_not_inputs(paths.values(), input_paths)
        existing = [path for path in paths.values() if path.exists()]
        if marker and existing and target / marker not in existing:
            raise InputError(f"{existing[0]} is not an earlier result; use another directory")
        for path in existing:
            check_writable(path)
        for temporary_path, path in paths.items():
            path.parent.mkdir(exist_ok=True)
            temporary_path.move(path)
