"""Find a study's class by its name, importing only that study's module."""

from importlib import import_module
from typing import Any

from degbench.settings.studies import StudySettings
from degbench.studies.loop import Study


def load_study_class(name: str, settings: StudySettings) -> type[Study[Any]]:
    """For example, `spike_in` is `degbench.studies.jeanmougin2010.spike_in.SpikeInStudy`."""
    module = import_module(f"degbench.studies.{settings.package}.{name}")
    return getattr(module, name.title().replace("_", "") + "Study")
