"""The lock file: the content that each download must have, or that it must be absent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from shlex import join
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from degbench.common.errors import InputError, LockError
from degbench.common.files import check_writable, write_atomically

LOCK_NAME = "downloads.lock.json"
ABSENT = "absent"
"""In place of a checksum: the server has no such file."""

type EntryName = Annotated[str, Field(pattern=r"^[^./\\][^/\\]*$")]


class LockEntry(BaseModel):
    url: str
    content_sha256: str = Field(pattern=rf"^([0-9a-f]{{64}}|{ABSENT})$")
    """The checksum after decompression."""


class _LockContent(BaseModel):
    format: Literal[1] = 1
    files: dict[EntryName, LockEntry]


@dataclass
class DownloadLock:
    """With no `path`, it locks nothing."""

    path: Path | None = None
    used: dict[str, str | None] = field(default_factory=dict)
    """The content checksum of each download that was requested, or None if it failed."""

    def read_entries(self) -> dict[str, LockEntry]:
        if not (self.path and self.path.exists()):
            return {}
        try:
            return _LockContent.model_validate_json(self.path.read_bytes()).files
        except OSError, ValueError:
            raise LockError(
                f"{self.path} is not a readable lock file of format 1. If it was one, restore "
                "it, or delete it to accept the downloads as they are now."
            ) from None

    def read_checksums(self) -> dict[str, str]:
        return {name: entry.content_sha256 for name, entry in self.read_entries().items()}

    def write_entries(self, entries: dict[str, LockEntry]) -> None:
        assert self.path
        content = _LockContent(files=dict(sorted(entries.items())))
        with write_atomically(self.path.resolve()) as temporary_path:
            temporary_path.write_text(content.model_dump_json(indent=1) + "\n", "utf-8")

    @contextmanager
    def edit_entries(self) -> Iterator[dict[str, LockEntry]]:
        """Yield the entries and save them, excluding other processes in between."""
        from filelock import FileLock

        assert self.path
        try:
            check_writable(self.path)
            with FileLock(self.path.with_name(f".{self.path.name}.mutex")):
                yield (entries := self.read_entries())
                self.write_entries(entries)
        except (InputError, OSError) as error:
            raise LockError(f"Cannot update the lock file: {error}") from None

    def create_error(self, name: str, problem: str) -> LockError:
        assert self.path
        command = join(["degbench", "downloads", "--accept", str(self.path.absolute()), name])
        return LockError(
            f"{name} is locked in {self.path}, but {problem} To accept any revision, which can "
            f"change the results, run `{command}`."
        )

    def verify_checksum(self, name: str, checksum: str) -> None:
        if (expected := self.read_checksums().get(name, checksum)) != checksum:
            raise self.create_error(
                name, f"was revised: its content has the SHA-256 {checksum}, not {expected}."
            )

    def add_entry(self, name: str, url: str, checksum: str) -> None:
        if self.path and name not in self.read_entries():
            with self.edit_entries() as entries:
                entries.setdefault(name, LockEntry(url=url, content_sha256=checksum))
        self.verify_checksum(name, checksum)  # another job may have added it first
        self.used[name] = checksum


_active_lock = ContextVar[DownloadLock]("active_lock")


def get_active_lock() -> DownloadLock:
    return _active_lock.get(DownloadLock())


@contextmanager
def use_lock(path: Path | None) -> Iterator[DownloadLock]:
    """Apply the lock file at `path` to every download that this thread requests in the block."""
    with _active_lock.set(lock := DownloadLock(path)):
        yield lock
