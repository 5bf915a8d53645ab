# The inputs of the rules and targets.

CALIBRATION_STAGES = STAGES if SETTINGS.calibration.enabled else []
PAIR_RULES = {
    f"write_pairs_{number}": (dataset, contrast)
    for number, (dataset, contrast) in enumerate(SETTINGS.contrasts, 1)
    if SETTINGS.datasets[dataset].contrasts[contrast].groups
}
PARTIAL_TARGETS = {
    "simulations": lambda study: study.input_kind is None,
    "hirakawa2008": lambda study: study.package == "hirakawa2008",
    "jeanmougin2010": lambda study: study.package == "jeanmougin2010",
}


def mark_ancient(paths):
    """A killed run leaves these files. As ancient inputs, remaking them would hide all later jobs."""
    return [path if Path(path).exists() else ancient(path) for path in paths]


def list_downloads(wildcards):
    HANDLERS.force_jobs()
    dataset = get_dataset(wildcards)
    is_remote = dataset.needs_download or is_raw_source(wildcards.dataset)
    return mark_ancient(expand(rules.fetch.output, step="fetch", **wildcards) if is_remote else [])


def list_set_downloads(step):
    return expand(rules.fetch_gene_sets.output, step=step) if NAMED_COLLECTIONS else []


def list_all_downloads(wildcards):
    HANDLERS.force_jobs()
    datasets = expand(rules.fetch.output, step="download", dataset=SETTINGS.datasets)
    return datasets + list_set_downloads("download")


def list_gene_set_inputs(check):
    """Calibration follows the test, so that sets which do not match fail only one job."""
    if check == "gene_sets":
        return lambda wildcards: mark_ancient(list_set_downloads("fetch"))
    return f"{CONTRAST_DIRECTORY}/gene_sets.json"


def list_replicated(pattern):
    return lambda wildcards: [
        pattern.format(**vars(w)) for w in list_replicated_wildcards(wildcards)
    ]


def list_calibration_records(wildcards):
    get_contrast(wildcards)  # exits with a message if the configuration lacks it
    return expand(rules.calibrate.output, **wildcards, stage=CALIBRATION_STAGES)


def list_pair_paths(dataset, contrast):
    """The paths keep their wildcards."""
    names = list_pair_files(SETTINGS.datasets[dataset].contrasts[contrast].groups)
    return join_paths(f"{CONTRAST_DIRECTORY}/{PAIR_DIRECTORY}", names)


def list_study_dataset(wildcards):
    HANDLERS.force_jobs()
    datasets = [wildcards.source.partition("/")[0]] if STUDIES[wildcards.study].input_kind else []
    return expand(rules.prepare.output.dataset, dataset=datasets)


def list_study_parts(name):
    parts = range(1, STUDIES[name].part_count + 1)
    return expand(rules.run_study.output, study=name, source=STUDIES[name].sources, part=parts)


@cache
def select_reported_subjects():
    """Return the contrasts and studies that the targets ask for, or that earlier runs finished."""
    requested = {step.name for step in workflow.dag.targetrules}
    targets = [name for name in PARTIAL_TARGETS if getattr(rules, name).rule.name in requested]
    if not (SETTINGS.contrasts or STUDIES):
        sys.exit("Error in the configuration: it has no 'datasets' and no 'studies'")
    if not targets or rules.all.rule.name in requested:
        return SETTINGS.contrasts, list(STUDIES)
    for target in targets:
        if not any(map(PARTIAL_TARGETS[target], STUDIES.values())):
            sys.exit(
                f"Error: no study of the configuration belongs to {target}; see config/papers.yaml"
            )
    contrasts = [
        c for c in SETTINGS.contrasts if Path(RESULTS, "datasets", *c, "genes.tsv").exists()
    ]
    studies = [
        name
        for name, study in STUDIES.items()
        if any(PARTIAL_TARGETS[target](study) for target in targets)
        or Path(RESULTS, "studies", name, "study.json").exists()
    ]
    return contrasts, studies


def list_study_summaries(wildcards):
    return [f"results/studies/{name}/study.json" for name in select_reported_subjects()[1]]


def list_paper_summaries(wildcards):
    paths = list_study_summaries(wildcards)
    return [path for path in paths if STUDIES[Path(path).parent.name].package in PAPERS]


def list_report_inputs(wildcards):
    contrasts = select_reported_subjects()[0]
    summaries = [f"results/datasets/{dataset}/{name}/advice.json" for dataset, name in contrasts]
    summaries += list_study_summaries(wildcards)
    indexes = [f"{Path(path).parent}/figures/{INDEX_NAME}" for path in summaries]
    claims = ["results/papers/study.json"] if list_paper_summaries(wildcards) else []
    checks = [
        f"results/datasets/{dataset}/{name}/{check}.json"
        for dataset, name in contrasts
        for check in SETTINGS.list_checks(dataset, name)
    ]
    reported = set(map("/".join, contrasts))
    replications = [
        f"results/replications/{name}/replication.json"
        for name, replication in SETTINGS.replications.items()
        if reported.issuperset(replication.contrasts)
    ]
    return [*replications, *summaries, *indexes, *checks, *claims]


def list_manifest_inputs(wildcards):
    """The report stands for the studies, of which a partial target needs only some."""
    jobs = (job for job in HANDLERS.result_jobs if "contrast" in job.wildcards)
    paths = [expand(job.rule.output[-1], **job.wildcards)[0] for job in jobs]
    return [*paths, rules.report.output.page]


def list_job_logs(wildcards):
    return [job.get_log() for job in HANDLERS.result_jobs]


def list_check_jobs(is_configured):
    for (dataset, name), check in product(SETTINGS.contrasts, CHECK_FILES):
        if (check in SETTINGS.list_checks(dataset, name)) == is_configured:
            wildcards = {"dataset": dataset, "contrast": name}
            yield PlannedJob(getattr(rules, f"check_{check}"), wildcards)


def list_planned_jobs():
    """Yield every job of the configuration but the downloads, in dependency order."""
    for dataset, settings in SETTINGS.datasets.items():
        yield PlannedJob(rules.prepare, {"dataset": dataset})
        for name in settings.contrasts:
            wildcards = {"dataset": dataset, "contrast": name}
            for stage in CALIBRATION_STAGES:
                yield PlannedJob(rules.calibrate, wildcards | {"stage": stage})
            for step in (rules.test_genes, rules.write_genes, rules.draw_contrast):
                yield PlannedJob(step, wildcards)
    yield from list_check_jobs(is_configured=True)
    for name, (dataset, contrast) in PAIR_RULES.items():
        yield PlannedJob(getattr(rules, name), {"dataset": dataset, "contrast": contrast})
    for name in SETTINGS.replications:
        yield PlannedJob(rules.replicate, {"replication": name})
    for name, study in STUDIES.items():
        for source, part in product(study.sources, range(1, study.part_count + 1)):
            yield PlannedJob(rules.run_study, {"study": name, "source": source, "part": str(part)})
        for step in ("summarize", "draw"):
            yield PlannedJob(getattr(rules, f"{step}_{name}"), {})
    if any(study.package in PAPERS for study in STUDIES.values()):
        yield PlannedJob(rules.judge_claims, {})
    yield PlannedJob(rules.report, {})
    yield PlannedJob(rules.manifest, {})
