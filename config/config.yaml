# The example: acute lymphoblastic leukaemia, 12,625 probes × 128 patients (see example/README.md).
# Every key is described in README.md beside this file. Paths are relative to this file's directory.
seed: 1

datasets:
  leukaemia:
    source: ../example/expression.tsv.gz # or a GEO accession, such as GSE42872
    samples: ../example/samples.tsv # needed for a plain matrix only
    contrasts:
      # Changes are test minus reference. `degbench inspect SOURCE` lists fields and values.
      lineage: {by: lineage, reference: B, test: T}
      bcr_abl: {by: subtype, reference: NEG, test: BCR/ABL, where: {lineage: B}}

# Reduced versions of the papers' studies; papers.yaml runs them at full size.
studies:
  ranking_simulation: {replicates: 30, jobs: 1}
  fdr_simulation: {replicates: 20, models: [constant], jobs: 1}
  power_simulation: {replicates: 8, genes: 2000, sizes: [5, 10, 25], jobs: 1}
  resampling: {data: [leukaemia/lineage], replicates: 25, jobs: 1}
