"""Load the workflow's configuration. Run as a module, it prints the JSON schema."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from degbench.common.errors import InputError
from degbench.settings.config_files import read_config
from degbench.settings.workflow import WorkflowSettings


def _merge_blocks(base: Any, override: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    return {**base, **{key: _merge_blocks(base.get(key), value) for key, value in override.items()}}


def load_settings(files: Sequence[Path], overrides: Mapping[str, Any]) -> WorkflowSettings:
    """Later files override earlier ones. Paths are relative to the first file's directory."""
    raw_settings: Any = {}
    for layer in (*map(read_config, files), overrides):
        raw_settings = _merge_blocks(raw_settings, layer)
    return WorkflowSettings.parse(raw_settings).anchor_paths(
        files[0].parent if files else Path.cwd()
    )


def check_methods(settings: WorkflowSettings) -> list[str]:
    """Raise `InputError` for an unknown method or a faulty plug-in. Return the plug-ins' names."""
    references = list(settings.list_method_references())
    if not (references or settings.plugins):
        return []
    # Imported here, as NumPy and SciPy would slow the planning of every run.
    from degbench.methods.plugins import load_registry
    from degbench.methods.registry import BUILT_IN_METHODS, get_method

    registry = load_registry(settings.plugins)
    for key_path, name in references:
        try:
            get_method(name, registry)
        except InputError as error:
            raise InputError(f"{key_path}: {error}") from None
    return [name for name in registry if name not in BUILT_IN_METHODS]


if __name__ == "__main__":
    print(json.dumps(WorkflowSettings.model_json_schema(), indent=1))
