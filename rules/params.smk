# The parameters of each job. A job re-runs when one of them changes.

PLUGINS = {path: hash_code(Path(path), "degbench.methods.custom") for path in SETTINGS.plugins}
NAMED_COLLECTIONS = list(filter(is_named_collection, SETTINGS.gene_sets))


@cache
def hash_script(name, *modules):
    return hash_code(Path(workflow.source_path(f"../scripts/{name}.py")), *modules)


def get_study_module(name):
    return f"degbench.studies.{STUDIES[name].package}.{name}"


def dump_block(settings, block):
    """Return the keys of one block, so that a job re-runs only for the settings that it uses."""
    return settings.model_dump(mode="json", include=set(block.model_fields))


def get_named_block(blocks, name, key_path):
    if name not in blocks:
        sys.exit(f"Error: the configuration has no '{name}' under {key_path}")
    return blocks[name]


def get_dataset(wildcards):
    return get_named_block(SETTINGS.datasets, wildcards.dataset, "datasets")


def get_contrast(wildcards):
    key_path = f"datasets.{wildcards.dataset}.contrasts"
    return get_named_block(get_dataset(wildcards).contrasts, wildcards.contrast, key_path)


@cache
def is_raw_source(name):
    return classify_source(SETTINGS.datasets[name])[1]


def dump_source(wildcards):
    return dump_block(get_dataset(wildcards), SourceSettings)


def is_preprocessed_by_study(wildcards):
    """Such a study takes both the deposited values and the CEL files."""
    studies = (study for study in STUDIES.values() if study.input_kind == "preprocessings")
    names = (source.partition("/")[0] for study in studies for source in study.sources)
    return wildcards.dataset in names


def dump_dataset(wildcards):
    return get_dataset(wildcards).model_dump(mode="json", exclude={"contrasts", "truth"})


def dump_contrast(wildcards):
    return get_contrast(wildcards).model_dump(mode="json", exclude=set(CheckSettings.model_fields))


def dump_published_table(wildcards):
    contrast = get_contrast(wildcards)
    settings = dump_block(contrast, CheckSettings) | {"sensitivity": False}
    return settings | {"files": stamp_files(map(Path, filter(None, [contrast.published_table])))}


def dump_calibrated_contrast(wildcards):
    """Leave out a `method` that calibration runs in any case, so that changing it re-runs less."""
    contrast = get_contrast(wildcards)
    is_included = contrast.is_plain and contrast.method not in OPTIONAL_METHODS
    return dump_contrast(wildcards) | ({"method": None} if is_included else {})


def dump_set_calibration(check):
    return (
        {} if check == "gene_sets" else SETTINGS.calibration.model_dump(include={"draws", "genes"})
    )


def get_replication(wildcards):
    return get_named_block(SETTINGS.replications, wildcards.replication, "replications")


def list_replicated_wildcards(wildcards):
    pairs = (entry.split("/") for entry in get_replication(wildcards).contrasts)
    return [SimpleNamespace(dataset=dataset, contrast=contrast) for dataset, contrast in pairs]


def dump_replication(wildcards):
    return get_replication(wildcards).model_dump(mode="json")


def dump_replicated_contrasts(wildcards):
    return list(map(dump_contrast, list_replicated_wildcards(wildcards)))


def dump_study(wildcards):
    """Leave out the other sources, so that adding one does not re-run the rest."""
    settings = STUDIES[wildcards.study].model_dump(mode="json")
    return settings | {"data": [wildcards.source]} if "data" in settings else settings


def dump_study_dataset(wildcards):
    return SETTINGS.dump_dataset(wildcards.source) if STUDIES[wildcards.study].input_kind else {}


def stamp_source_files(wildcards):
    return stamp_files(get_dataset(wildcards).local_files)


def stamp_truth_file(wildcards):
    truth = dump_study_dataset(wildcards).get("truth")
    return stamp_files([Path(truth)] if truth else [])
