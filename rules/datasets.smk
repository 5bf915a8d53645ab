DATASET_DIRECTORY = "results/intermediate/datasets/{dataset}"
CONTRAST_DIRECTORY = "results/datasets/{dataset}/{contrast}"


# Its output is temporary, so the cache is verified before each `prepare` and for each `download`.
# Those have separate outputs, so that `download` never makes a result stale.
rule fetch:
    output:
        temp("results/intermediate/downloads/{step,fetch|download}/{dataset}.json"),
    log:
        "logs/{step}/{dataset}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        source=dump_source,
        needs_both_kinds=is_preprocessed_by_study,
    message:
        "Fetching {wildcards.dataset}"
    script:
        "../scripts/fetch.py"


rule prepare:
    input:
        list_downloads,
    output:
        join_paths(DATASET_DIRECTORY, DATASET_FILES[1:]),
        dataset=f"{DATASET_DIRECTORY}/{DATASET_FILES[0]}",
    log:
        "logs/prepare/{dataset}.log",
    priority: 1
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(600, 2),
        runtime=scale_resource(5, 0.01),
    params:
        dataset=dump_dataset,
        files=stamp_source_files,
        code=hash_script("prepare"),
    message:
        "Preparing {wildcards.dataset}"
    script:
        "../scripts/prepare.py"


rule calibrate:
    input:
        dataset=rules.prepare.output.dataset,
    output:
        "results/intermediate/calibration/{dataset}/{contrast}/{stage}.npz",
    log:
        "logs/calibrate/{dataset}/{contrast}/{stage}.log",
    priority: 1
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(600, 2.5),
        runtime=scale_resource(10, 0.005),
    params:
        contrast=dump_calibrated_contrast,
        analysis=SETTINGS.model_dump(include={"seed", "permutations", "fdr"}),
        calibration=SETTINGS.calibration.model_dump(exclude={"target_power"}),
        plugins=PLUGINS,
        code=hash_script("calibrate"),
    message:
        "Calibrating {wildcards.dataset}/{wildcards.contrast}: {wildcards.stage}"
    script:
        "../scripts/calibrate.py"


rule test_genes:
    input:
        dataset=rules.prepare.output.dataset,
    output:
        join_paths(CONTRAST_DIRECTORY, [*map(TABLE_FILES.get, METHOD_TABLES), *EXPORT_FILES]),
        genes="results/intermediate/contrasts/{dataset}/{contrast}/genes.arrow",
        summary="results/intermediate/contrasts/{dataset}/{contrast}/summary.json",
    log:
        "logs/test_genes/{dataset}/{contrast}.log",
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(1200, 2.5),
        runtime=scale_resource(10, 0.015),
    params:
        contrast=dump_contrast,
        analysis=dump_block(SETTINGS, AnalysisSettings),
        plugins=PLUGINS,
        code=hash_script("test_genes"),
    message:
        "Testing {wildcards.dataset}/{wildcards.contrast}"
    script:
        "../scripts/test_genes.py"


# After a failure, the error handler runs a job whose only missing inputs are `optional`.
rule write_genes:
    input:
        genes=rules.test_genes.output.genes,
        summary=rules.test_genes.output.summary,
        optional=list_calibration_records,
    output:
        join_paths(CONTRAST_DIRECTORY, map(TABLE_FILES.get, FINAL_TABLES)),
        join_paths(CONTRAST_DIRECTORY, [*CALIBRATION_TABLES, *CALIBRATION_PLOTS], ".tsv"),
        summary=f"{CONTRAST_DIRECTORY}/summary.json",
        advice=f"{CONTRAST_DIRECTORY}/advice.json",
    log:
        "logs/write_genes/{dataset}/{contrast}.log",
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        analysis=dump_block(SETTINGS, AnalysisSettings),
        calibration=SETTINGS.calibration.model_dump(),
        plugins=PLUGINS,
        code=hash_script("write_genes"),
    message:
        "Writing the gene table of {wildcards.dataset}/{wildcards.contrast}"
    script:
        "../scripts/write_genes.py"


# Each contrast of three or more groups has a rule of its own, because they name its outputs.
for pair_rule, (dataset_name, contrast_name) in PAIR_RULES.items():

    rule:
        name:
            pair_rule
        input:
            dataset=rules.prepare.output.dataset,
            summary=rules.test_genes.output.summary,
        output:
            list_pair_paths(dataset_name, contrast_name),
        log:
            "logs/write_pairs/{dataset}/{contrast}.log",
        wildcard_constraints:
            dataset=re.escape(dataset_name),
            contrast=re.escape(contrast_name),
        conda:
            "../envs/degbench.yaml"
        resources:
            mem_mb=scale_resource(1200, 2.5),
            runtime=scale_resource(10, 0.015),
        params:
            contrast=dump_contrast,
            analysis=dump_block(SETTINGS, AnalysisSettings),
            plugins=PLUGINS,
            code=hash_script("write_pairs"),
        message:
            "Writing the pairs of {wildcards.dataset}/{wildcards.contrast}"
        script:
            "../scripts/write_pairs.py"


rule draw_contrast:
    input:
        summary=rules.write_genes.output.summary,
    output:
        join_paths(
            f"{CONTRAST_DIRECTORY}/figures",
            [*CONTRAST_FIGURES, *CALIBRATION_PLOTS],
            ".svg",
            ".tsv",
        ),
        figure_index=f"{CONTRAST_DIRECTORY}/figures/{INDEX_NAME}",
    log:
        "logs/draw_contrast/{dataset}/{contrast}.log",
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(600),
        runtime=scale_resource(5),
    params:
        code=hash_script("draw_contrast"),
    message:
        "Drawing {wildcards.dataset}/{wildcards.contrast}"
    script:
        "../scripts/draw_contrast.py"
