# The studies of config/papers.yaml, with stand-ins for every series that it takes from GEO.
# GSE9750 is read from a directory `shared` beside this clone; see docs/studies.md.
seed: 1
calibration: {enabled: false} # it is no part of the papers

datasets:
  GSE42872:
    source: GSE42872
    contrasts:
      drug: {by: title, reference: "*Control*", test: "*Vemurafenib*"}
  GSE9750:
    source: ../../shared/data/GSE9750/expr.tsv.gz
    samples: ../../shared/data/GSE9750/samples.tsv
    contrasts:
      tumour:
        by: Cell_Type
        reference: normal
        test: squamous cell carcinoma
        where: {Sample_Type: microdissection}
  GSE14520:
    source: GSE14520
    platform: GPL571
    contrasts:
      tumour: {by: Tissue, reference: Liver Non-Tumor Tissue, test: Liver Tumor Tissue}
  GDS507:
    source: GDS507
    contrasts:
      tumour: {by: disease state, reference: normal, test: RCC}
  example:
    source: ../example/expression.tsv.gz
    samples: ../example/samples.tsv
    contrasts:
      bcr_abl: {by: subtype, reference: NEG, test: BCR/ABL, where: {lineage: B}}
  latin_square_500: {source: spkTools, normalize: none}
  latin_square_22300: {source: SpikeInSubset, normalize: none}

# `extra_replicates` are for the cells in which the default count leaves a claim inconclusive.
studies:
  ranking_simulation:
    extra_replicates:
      - {model: constant, changed: 40, factor: 8} # H4, H10
      - {model: random, changed: 40, size: 5, factor: 8} # H3
  fdr_simulation:
    extra_replicates:
      - {model: constant, changed: 400, size: 3, factor: 10} # H5
      - {model: constant, changed: 40, size: 10, factor: 4} # H7
  cutoff_table:
    data: [GSE42872/drug]
  gene_lists:
    data: [GSE9750/tumour, GSE14520/tumour, GDS507/tumour, example/bcr_abl]
  power_simulation:
    extra_replicates:
      - {size: 5, factor: 10} # J2, J6, Table 3
      - {model: M1, size: 100, factor: 5} # J5
      - {model: M2, size: 100, factor: 5} # Table 3
  power_sensitivity: {}
  spike_in:
    data: [latin_square_500, latin_square_22300]
  resampling:
    data: [GSE9750/tumour]
  run_times: {}
