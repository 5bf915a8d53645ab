# What each job requests from a cluster. docs/cluster.md has the measurements behind these figures.
# Every job uses one thread. A retry requests twice as much as the attempt before.

# Processor seconds per replicate of a study at its default sizes.
STUDY_SECONDS = {
    "power_simulation": 5,
    "power_sensitivity": 9,
    "spike_in": 1,
    "noise_benchmark": 15,
}


def estimate_matrix_megabytes(wildcards):
    """Before the matrix is stored, assume that a value takes two bytes in a compressed file.

    RMA holds more than its result, but less than twice the size of the compressed CEL files.
    """
    if "replication" in wildcards.keys():
        names = (item.dataset for item in list_replicated_wildcards(wildcards))
        return sum(estimate_matrix_megabytes({"source": name}) for name in names)
    name = (wildcards.get("dataset") or wildcards["source"]).partition("/")[0]
    values = Path(RESULTS, "intermediate", "datasets", name, DATASET_FILES[1])
    is_raw = "dataset" in wildcards.keys() and is_raw_source(name)
    if values.exists() and not (is_raw and "contrast" not in wildcards.keys()):
        return values.stat().st_size / 2**20
    sources = SETTINGS.datasets[name].source if "dataset" in wildcards.keys() else []
    paths = expand_directories(map(Path, sources))
    if (downloads := Path(RESULTS, "intermediate", "downloads", "fetch", f"{name}.json")).exists():
        paths += [get_cache_directory() / entry for entry in json.loads(downloads.read_bytes())]
    return (1 if is_raw else 4) * sum(p.stat().st_size for p in paths if p.is_file()) / 2**20


def scale_resource(base, per_megabyte=0):
    def compute_amount(wildcards, attempt):
        megabytes = estimate_matrix_megabytes(wildcards) if per_megabyte else 0
        return ceil((base + per_megabyte * megabytes) * 2 ** (attempt - 1))

    return compute_amount


def estimate_study_minutes(wildcards, attempt):
    study = STUDIES[wildcards.study]
    seconds = STUDY_SECONDS.get(wildcards.study, 0.3) * study.max_replicate_count / study.part_count
    return scale_resource(5 + 3 * seconds / 60, 0.01)(wildcards, attempt)
