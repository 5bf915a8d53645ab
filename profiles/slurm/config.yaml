# degbench run --workflow-profile slurm [--default-resources slurm_account=A slurm_partition=P]
# Each rule states its own memory and run time: see rules/resources.smk and docs/cluster.md.
# Rules are not grouped, because one failure in a group job deletes the outputs of all its members.
executor: slurm
jobs: 100
local-cores: 2 # downloads, summaries and the report run where the workflow was started
retries: 2
latency-wait: 60

# As in the default profile, which this one replaces.
rerun-incomplete: true
nolock: true
rerun-triggers: [mtime, params, input, software-env]
scheduler: greedy
