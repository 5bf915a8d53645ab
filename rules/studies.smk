rule run_study:
    input:
        list_study_dataset,
    output:
        "results/intermediate/studies/{study}/{source}/part-{part}.npz",
    log:
        "logs/run_study/{study}/{source}/part-{part}.log",
    priority: 1  # the long jobs first, so that the short ones fill the cores at the end
    conda:
        "../envs/degbench.yaml"
    resources:
        mem_mb=scale_resource(1000, 3),
        runtime=estimate_study_minutes,
    params:
        study=dump_study,
        dataset=dump_study_dataset,
        truth=stamp_truth_file,
        analysis=SETTINGS.model_dump(include={"seed", "permutations"}),
        plugins=PLUGINS,
        code=lambda wildcards: hash_script("run_study", get_study_module(wildcards.study)),
    message:
        "Running {wildcards.study} ({wildcards.source}), part {wildcards.part}"
    script:
        "../scripts/run_study.py"


# Each study has rules of its own, because its settings determine the names of its outputs.
for study_name, study in STUDIES.items():
    study_directory = f"results/studies/{study_name}"
    plot_names = study.list_plot_names(PLUGIN_METHODS)

    rule:
        name:
            f"summarize_{study_name}"
        input:
            optional=list_study_parts(study_name),
        output:
            join_paths(study_directory, [*study.table_names, *plot_names], ".tsv"),
            summary=f"{study_directory}/study.json",
        log:
            f"logs/summarize_study/{study_name}.log",
        localrule: True
        conda:
            "../envs/degbench.yaml"
        params:
            subject=study_name,
            study=study.model_dump(mode="json"),
            analysis=SETTINGS.model_dump(include={"permutations"}),
            plugins=PLUGINS,
            code=hash_script("summarize_study", get_study_module(study_name)),
        message:
            "Summarising {params.subject}"
        script:
            "../scripts/summarize_study.py"

    rule:
        name:
            f"draw_{study_name}"
        input:
            summary=f"{study_directory}/study.json",
        output:
            join_paths(f"{study_directory}/figures", plot_names, ".svg", ".tsv"),
            figure_index=f"{study_directory}/figures/{INDEX_NAME}",
        log:
            f"logs/draw_study/{study_name}.log",
        localrule: True
        conda:
            "../envs/degbench.yaml"
        params:
            subject=study_name,
            code=hash_script("draw_study"),
        message:
            "Drawing {params.subject}"
        script:
            "../scripts/draw_study.py"


rule judge_claims:
    input:
        optional=list_paper_summaries,
    output:
        join_paths("results/papers", PAPER_TABLES, ".tsv"),
        summary="results/papers/study.json",
    log:
        "logs/judge_claims.log",
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        subject="claims",
        plugins=PLUGINS,
        code=hash_script("judge_claims"),
    message:
        "Judging the papers' claims"
    script:
        "../scripts/judge_claims.py"
