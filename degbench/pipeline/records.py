"""Each job's record of what it was given, downloaded and wrote.

Unlike Snakemake's metadata, it lies among the results, so it is copied and restored with them.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from degbench.common.files import hash_file

_RECORD_DIRECTORY = "results/intermediate/records"


def get_record_path(root: Path, log: str) -> Path:
    """`root` is the run's directory, or a module's prefix."""
    return root / _RECORD_DIRECTORY / Path(log).relative_to(root / "logs").with_suffix(".json")


def hash_arguments(inputs: Iterable[str], params: Iterable[Any]) -> str:
    text = json.dumps([sorted(map(str, inputs)), list(params)], sort_keys=True, default=str)
    return sha256(text.encode()).hexdigest()


class StoredModel(BaseModel):
    """A file that is remade if it is missing or damaged."""

    format: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        with suppress(OSError, ValueError):
            return cls.model_validate_json(path.read_bytes())
        return None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(), "utf-8")


class JobRecord(StoredModel):
    arguments: str
    """From `hash_arguments`."""
    downloads: dict[str, str | None]
    inputs: dict[str, str] = {}
    """The checksums of the user's files that it read, by absolute path."""
    outputs: dict[str, str]
    """Checksums by path, relative to the run's directory."""


class ChecksumCache(StoredModel):
    """Spares a run with nothing to do from reading every result."""

    files: dict[str, tuple[str, str]] = {}

    def get_checksum(self, path: Path) -> str | None:
        """Return None for a directory, and for a missing or unreadable file."""
        with suppress(OSError):
            status = path.stat()  # an edit can preserve the size and mtime, but not the ctime
            stamp = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            if self.files.get(key := str(path), [None])[0] != stamp:
                self.files[key] = stamp, hash_file(path)
            return self.files[key][1]
        return None
