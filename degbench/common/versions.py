"""The versions of the software that computes the results."""

import platform
from functools import cache
from importlib.metadata import version

from degbench import __version__


@cache
def get_library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("NumPy", "SciPy", "pandas", "statsmodels")}


def get_versions() -> dict[str, str]:
    return {"degbench": __version__, "Python": platform.python_version(), **get_library_versions()}
