# A check reads the deposited values again, as its variants preprocess them in other ways.
for check_name in (name for name in CHECK_FILES if name not in GENE_SET_CHECKS):

    rule:
        name:
            f"check_{check_name}"
        input:
            dataset=rules.prepare.output.dataset,
            summary=rules.test_genes.output.summary,
        output:
            join_paths(CONTRAST_DIRECTORY, CHECK_FILES[check_name]),
        log:
            f"logs/check_{check_name}/{{dataset}}/{{contrast}}.log",
        conda:
            "../envs/degbench.yaml"
        resources:
            mem_mb=scale_resource(1200, 10),
            runtime=scale_resource(10, 0.1),
        params:
            check=check_name,
            dataset=dump_dataset,
            contrast=dump_contrast,
            published=dump_published_table if check_name == "reproduction" else {},
            analysis=dump_block(SETTINGS, AnalysisSettings),
            plugins=PLUGINS,
            code=hash_script("check"),
        message:
            "Checking {wildcards.dataset}/{wildcards.contrast}: {params.check}"
        script:
            "../scripts/check.py"
