"""Registers users' methods, given as objects or as Python files."""

import runpy
from collections.abc import Iterable
from pathlib import Path

from degbench.common.errors import InputError
from degbench.methods.method import Method
from degbench.methods.registry import BUILT_IN_METHODS, MethodRegistry


def _load_methods(path: str | Path) -> list[Method]:
    if not isinstance(path, str | Path):
        raise InputError(f"a plug-in must be a path or a @degbench.method function; got {path!r}")
    if not Path(path).is_file():
        raise InputError(f"the plug-in file {path} does not exist")
    try:
        objects = runpy.run_path(str(path)).values()
    except (Exception, SystemExit) as error:
        raise InputError(f"plug-in file {path} raised {type(error).__name__}: {error}") from None
    methods = [x for x in objects if isinstance(x, Method) and x not in BUILT_IN_METHODS.values()]
    if not methods:
        raise InputError(f"{path} has no function decorated with @degbench.method")
    return methods


def load_registry(plugins: Iterable[str | Path | Method]) -> MethodRegistry:
    """Return the built-in methods, followed by those of `plugins`."""
    registry = dict(BUILT_IN_METHODS)
    for plugin in plugins:
        for method in [plugin] if isinstance(plugin, Method) else _load_methods(plugin):
            if method.name == "control" or registry.setdefault(method.name, method) is not method:
                prefix = "" if plugin is method else f"{plugin}: "
                raise InputError(f"{prefix}the name '{method.name}' is taken; rename the function")
    return registry
