# After a partial target or a failure, the handlers write the manifest of what is finished.
rule manifest:
    input:
        list_manifest_inputs,
    output:
        "results/manifest.json",
    log:
        "logs/manifest.log",
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        subject="manifest",
        settings=SETTINGS.dump_resolved(),
        files=stamp_files(SETTINGS.local_files),
        logs=list_job_logs,
        code=hash_script("manifest"),
    message:
        "Writing the manifest"
    script:
        "../scripts/manifest.py"
