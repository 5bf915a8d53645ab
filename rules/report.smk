rule report:
    input:
        optional=list_report_inputs,
    output:
        page="results/report.html",
        gallery=report(
            directory("results/intermediate/gallery"),
            patterns=["{category}/{subject}/{name}.{suffix,svg|tsv|html}"],
            caption="captions/result.rst",
            category="{category}",
            subcategory="{subject}",
            labels={"result": "{name}"},
        ),
    log:
        "logs/report.log",
    localrule: True
    conda:
        "../envs/degbench.yaml"
    params:
        subject="report",
        code=hash_script("report"),
    message:
        "Writing the report"
    script:
        "../scripts/report.py"
