"""The software and platform of this process, for the manifest."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution, version
from typing import Self

from pydantic import BaseModel

from degbench import __version__
from degbench.common.files import get_workflow_directory


def _find_commit() -> str | None:
    """The commit of a clone, ending in `-dirty` if it is edited, or of an installation from Git."""
    with suppress(OSError, subprocess.CalledProcessError, PackageNotFoundError):
        if ((root := get_workflow_directory()) / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"]
            run = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
            return run.stdout.strip()
        origin = json.loads(distribution("degbench").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def _list_libraries() -> dict[str, str]:
    """The installed version of each direct and indirect dependency."""
    requirements, versions = (get_workflow_directory() / "envs/requirements.txt").read_text(), {}
    for name in re.findall(r"(?m)^([\w.-]+)==", requirements):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


class Environment(BaseModel):
    version: str
    commit: str | None
    python: str
    platform: str
    libraries: dict[str, str]

    @classmethod
    def from_process(cls) -> Self:
        return cls(
            version=__version__,
            commit=_find_commit(),
            python=platform.python_version(),
            platform=platform.platform(),
            libraries=_list_libraries(),
        )

    def format_requirements(self) -> str:
        header = (
            f"# degbench {self.version} (commit {self.commit or 'unknown'}), "
            f"Python {self.python}, {self.platform}\n"
        )
        return header + "".join(f"{name}=={number}\n" for name, number in self.libraries.items())
