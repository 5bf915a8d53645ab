import json
import os
import re
import sys
from functools import cache
from itertools import product
from math import ceil
from pathlib import Path
from types import SimpleNamespace

import degbench.common.process_setup
from degbench.analysis.file_names import (
    CHECK_FILES,
    EXPORT_FILES,
    FINAL_TABLES,
    GENE_SET_CHECKS,
    METHOD_TABLES,
    PAIR_DIRECTORY,
    REPLICATION_FILES,
    TABLE_FILES,
    list_pair_files,
)
from degbench.common.errors import DegbenchError
from degbench.common.files import get_clone_variables
from degbench.methods import OPTIONAL_METHODS
from degbench.pipeline.config import check_methods, load_settings
from degbench.pipeline.fingerprints import hash_code, stamp_files
from degbench.pipeline.handlers import RunHandlers
from degbench.pipeline.invalidation import PlannedJob
from degbench.preprocessing.file_names import DATASET_FILES
from degbench.report.figure_index import CONTRAST_FIGURES, INDEX_NAME
from degbench.settings.calibration import CALIBRATION_PLOTS, CALIBRATION_TABLES, STAGES
from degbench.settings.contrast import AnalysisSettings, CheckSettings, SourceSettings
from degbench.settings.findings import GeneSetSettings, is_named_collection
from degbench.settings.studies import PAPER_TABLES, PAPERS
from degbench.settings.workflow import NAME_PATTERN
from degbench.sources.cel.detection import expand_directories
from degbench.sources.classification import classify_source
from degbench.sources.download.cache import get_cache_directory

IS_MODULE = not workflow.modifier.is_main_snakefile()
RESULTS = str(workflow.modifier.modify_path("results", "output"))  # with a module's prefix
CONFIG_FILES = [Path(file) for file in workflow.configfiles]


def read_settings():
    """A user's configuration is not merged with the example, which runs only if there is none."""
    if IS_MODULE:
        return load_settings([], config)
    files, overrides = CONFIG_FILES, workflow.config_settings.config
    if not files and "datasets" not in overrides:
        rules_directory = Path(workflow.current_basedir.get_path_or_uri(secret_free=True))
        files = [rules_directory.resolve().parent / "config" / "config.yaml"]
    return load_settings(files, overrides)


try:
    SETTINGS = read_settings()
    PLUGIN_METHODS = check_methods(SETTINGS)
except DegbenchError as error:
    sys.exit(f"Error in the configuration: {error}")
STUDIES = SETTINGS.studies.enabled
os.environ.update(get_clone_variables())
# Snakemake locates a rule's script three times for each job, a fifth of the time of planning.
workflow.sourcecache._cache = cache(workflow.sourcecache._cache)


wildcard_constraints:
    study="|".join(STUDIES) or r"\w+",
    stage="|".join(STAGES),
    part=r"\d+",
    dataset=NAME_PATTERN,
    contrast=NAME_PATTERN,
    replication=NAME_PATTERN,


def join_paths(directory, names, *suffixes):
    return [f"{directory}/{name}{suffix}" for name in names for suffix in suffixes or [""]]


include: "params.smk"
include: "targets.smk"
include: "resources.smk"
