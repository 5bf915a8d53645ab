"""Locate and hash files, and write them atomically and never over an input."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from degbench.common.errors import InputError


def get_workflow_directory() -> Path:
    """A wheel carries the workflow inside the package; in a clone it is beside it."""
    package = Path(__file__).parent.parent
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parent


def get_clone_variables() -> dict[str, str]:
    """The environment that makes a clone's subprocesses import it rather than an installed copy."""
    root = Path(__file__).parents[2]
    paths = filter(None, [str(root), os.getenv("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)} if (root / "Snakefile").exists() else {}


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block completes."""
    temporary_path = path.with_name(f".temporary-{os.getpid()}-{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise if `path`, or the directory to create it in, is write-protected.

    Renaming a file over it would not respect that, and neither would root.
    """
    target = next(entry for entry in (path, *path.absolute().parents) if entry.exists())
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InputError(f"cannot write {path}: {target} is write-protected")


def _identify_file(path: Path | str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def check_not_inputs(outputs: Iterable[Path | str], inputs: Iterable[Path]) -> None:
    """Raise `InputError` if an output is an input file, or a directory above one, by any name."""
    identities = {
        _identify_file(entry): path
        for path in set(inputs)
        if path.is_file()
        for entry in (path, *path.resolve().parents)
    }
    for output in outputs:
        if (identity := _identify_file(output)) and (path := identities.get(identity)):
            raise InputError(
                f"{path} is one of the input files, and writing {output} would replace it; "
                "move the input, or choose another output"
            )
