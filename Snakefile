from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/datasets.smk"
include: "rules/checks.smk"
include: "rules/findings.smk"
include: "rules/studies.smk"
include: "rules/report.smk"
include: "rules/manifest.smk"
include: "rules/handlers.smk"


report: "rules/captions/workflow.rst"


rule all:
    default_target: True
    input:
        rules.report.output.page,
        rules.manifest.output,


rule download:
    input:
        list_all_downloads,


for target in PARTIAL_TARGETS:

    rule:
        name:
            target
        input:
            rules.report.output.page,
