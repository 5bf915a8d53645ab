"""results/manifest.json: what a run read, decided and wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from degbench.common.errors import InputError
from degbench.provenance.environment import Environment
from degbench.sources.download.lock import EntryName

MANIFEST_PATH = "results/manifest.json"
ORIGIN_PATH = "results/intermediate/origin.json"


class Origin(BaseModel):
    """Where the run took place, to find its outside inputs after its directory has moved."""

    format: Literal[1] = 1
    directory: Path


class Manifest(BaseModel):
    """Paths are relative to the run's directory, and checksums are SHA-256."""

    format: Literal[1] = 1
    complete: bool
    """Whether `outputs` has every result of the configuration."""
    failures: list[str]
    environment: Environment
    seed: int
    configuration: dict[str, Any]
    decisions: dict[str, dict[str, Any]]
    """By DATASET and DATASET/CONTRAST."""
    inputs: dict[str, str]
    downloads: dict[EntryName, str]
    """As in the lock file."""
    outputs: dict[str, str]

    @classmethod
    def load(cls, directory: Path) -> Self:
        try:
            return cls.model_validate_json((directory / MANIFEST_PATH).read_bytes())
        except FileNotFoundError, NotADirectoryError, IsADirectoryError:
            raise InputError(
                f"There is no {MANIFEST_PATH}. Give a run's working directory, the one that "
                "holds results/, or its archive; `degbench run` writes the manifest."
            ) from None
        except ValueError:
            raise InputError(f"{MANIFEST_PATH} is damaged, or is not of format 1.") from None

    def format_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def list_files(directory: Path) -> list[Path]:
    return [entry for entry in sorted(directory.rglob("*")) if entry.is_file()]


def locate_input(directory: Path, name: str) -> Path:
    path, origin = directory / name, directory / ORIGIN_PATH
    if name.startswith("../") and not path.exists():
        with suppress(OSError, ValueError):
            path = Origin.model_validate_json(origin.read_bytes()).directory / name
    return path.resolve()
