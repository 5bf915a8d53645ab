# Like `fetch`, this runs on the machine that starts the workflow, which can reach the network.
rule fetch_gene_sets:
    output:
        temp("results/intermediate/downloads/{step,fetch|download}_gene_sets/names.json"),
    log:
        "logs/{step}_gene_sets.log",
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        subject="gene sets",
        names=NAMED_COLLECTIONS,
    message:
        "Fetching the gene sets"
    script:
        "../scripts/fetch_gene_sets.py"


for check_name in GENE_SET_CHECKS:

    rule:
        name:
            f"check_{check_name}"
        input:
            list_gene_set_inputs(check_name),
            dataset=rules.prepare.output.dataset,
            summary=rules.test_genes.output.summary,
        output:
            join_paths(CONTRAST_DIRECTORY, CHECK_FILES[check_name]),
        log:
            f"logs/check_{check_name}/{{dataset}}/{{contrast}}.log",
        conda:
            "../envs/degbench.yaml"
        resources:
            mem_mb=scale_resource(1200, 4),
            runtime=scale_resource(10, 0.1),
        params:
            check=check_name,
            sets=dump_block(SETTINGS, GeneSetSettings),
            files=stamp_files(map(Path, SETTINGS.gene_set_files)),
            contrast=dump_contrast,
            analysis=dump_block(SETTINGS, AnalysisSettings),
            calibration=dump_set_calibration(check_name),
            code=hash_script("check_gene_sets"),
        message:
            "Checking {wildcards.dataset}/{wildcards.contrast}: {params.check}"
        script:
            "../scripts/check_gene_sets.py"


rule replicate:
    input:
        datasets=list_replicated(rules.prepare.output.dataset),
        summaries=list_replicated(rules.test_genes.output.summary),
    output:
        join_paths("results/replications/{replication}", [INDEX_NAME, *REPLICATION_FILES]),
    log:
        "logs/replicate/{replication}.log",
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(1200, 4),
        runtime=scale_resource(10, 0.03),
    params:
        subject="replication {replication}",
        replication=dump_replication,
        contrasts=dump_replicated_contrasts,
        analysis=dump_block(SETTINGS, AnalysisSettings),
        plugins=PLUGINS,
        code=hash_script("replicate"),
    message:
        "Combining the studies of {wildcards.replication}"
    script:
        "../scripts/replicate.py"
