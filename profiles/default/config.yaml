rerun-incomplete: true
# The workflow holds its own lock, which a killed run does not leave behind.
nolock: true
# Code is judged by a digest in each rule's params. Snakemake's `code` trigger goes by file times.
rerun-triggers: [mtime, params, input, software-env]
scheduler: greedy
